"""What a frozen application needs, beyond the modules that it is seen to import."""

from importlib.util import find_spec

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

hiddenimports = collect_submodules("mmdvln.labels.formats")
datas = collect_data_files("mmdvln", includes=["runtime/weights/*", "**/*.json"])
datas += copy_metadata("mmdvln")  # It holds the licences.
if find_spec("yuface"):
    # The runtime opens its library by name, once the metadata shows that it is the known release.
    binaries = collect_dynamic_libs("yuface", search_patterns=["*facedetection*"])
    datas += copy_metadata("yuface")
