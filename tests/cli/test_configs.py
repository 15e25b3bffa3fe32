from pathlib import Path

import pytest
from mmengine.config import Config

from mmdvln.cli import main

CONFIGS = Path(__file__).parents[2] / "configs"


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_every_config_is_copied_and_can_be_inherited_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["configs", "new/configs"]) == 0
    wanted = contents(CONFIGS)
    del wanted["__init__.py"], wanted["dvln/README.md"]
    assert contents(tmp_path / "new/configs") == wanted

    Path("mine.py").write_text(
        '_base_ = "new/configs/dvln/da_300w.py"\ntrain_cfg = dict(max_iters=7)\n'
    )
    config = Config.fromfile("mine.py")
    assert (config.model.backbone.type, config.train_cfg.max_iters) == ("FaceVGG", 7)


def test_a_second_run_restores_what_is_missing_and_keeps_the_users_files(tmp_path, capsys):
    main(["configs", str(tmp_path)])
    edited, link = tmp_path / "dvln/da_300w.py", tmp_path / "dvln/da_300w_sfl.py"
    edited.write_text("# edited\n")
    (tmp_path / "dvln/mine.py").write_text("# mine\n")
    link.unlink()
    link.symlink_to("unmounted.py")
    before = contents(tmp_path)
    (tmp_path / "_base_/runtime.py").unlink()
    capsys.readouterr()

    assert main(["configs", str(tmp_path)]) == 0
    assert contents(tmp_path) == before
    assert link.is_symlink()
    said = capsys.readouterr()
    assert "Copied 1 configs" in said.out
    assert said.err.splitlines() == [
        f"mmdvln: kept {path}, which differs from the package's" for path in (edited, link)
    ]


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_a_file_in_the_way_is_named_and_kept(name, tmp_path, capsys):
    (tmp_path / "file").write_text("mine")
    assert main(["configs", str(tmp_path / name)]) == 2
    assert str(tmp_path / name) in capsys.readouterr().err
    assert contents(tmp_path) == {"file": b"mine"}


def test_the_packages_own_folder_is_refused(capsys):
    assert main(["configs", str(CONFIGS)]) == 2
    assert "the package's own configs" in capsys.readouterr().err
