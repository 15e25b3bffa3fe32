"""What a frozen application needs, beyond the modules that it is seen to import."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

hiddenimports = collect_submodules("mmdvln.labels.formats")
datas = collect_data_files("mmdvln", includes=["runtime/weights/*", "**/*.json"])
datas += copy_metadata("mmdvln")  # It holds the licences.
