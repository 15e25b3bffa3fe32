"""Checkpoints from strangers, and numbers that are no good."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer

from mmdvln.cli import main
from mmdvln.datasets import FaceDataset
from mmdvln.datasets.pseudo_labels import read_pseudo_labels
from mmdvln.engine.launch import evaluate, train
from mmdvln.labels import DataError
from mmdvln.models.stored import read_checkpoint
from tests.labels.labels import pair, points, write
from tests.running import CONFIGS, QUICK, quick, weights

TWO = "demo/da_300w_sfl"


@pytest.fixture(autouse=True)
def in_drawn(drawn, monkeypatch):
    monkeypatch.chdir(drawn)


@pytest.fixture(scope="module")
def checkpoint(drawn, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(drawn)
        folder = tmp_path_factory.mktemp("two")
        train(quick(TWO, folder, train_cfg__max_iters=2))
    return folder / "iter_2.pth"


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def spoil(kind, checkpoint, path):
    content = torch.load(checkpoint)
    if kind == "code":
        content["meta"]["note"] = MakesFolder(path.with_name("ran"))
    elif kind == "newer":
        content["meta"]["mmdvln_format"] = 2
    torch.save([1] if kind == "list" else content, path)
    if kind == "cut":
        path.write_bytes(path.read_bytes()[:100_000])


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("code", "could run code"),
        ("cut", "truncated"),
        ("newer", "upgrade"),
        ("list", "no weights"),
    ],
)
@pytest.mark.parametrize("use", ["test", "resume", "load_from", "export", "da_net", "backbone"])
def test_a_bad_checkpoint_is_named_and_runs_nothing(
    use, kind, cause, checkpoint, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    bad, config = tmp_path / "bad.pth", str(CONFIGS / f"{TWO}.py")
    spoil(kind, checkpoint, bad)
    source = [
        "model.backbone.init_cfg.type=Pretrained",
        f"model.backbone.init_cfg.checkpoint={bad}",
    ]
    command, options = {
        "test": (["test", config, str(bad)], []),
        "resume": (["train", config, "--resume", str(bad)], []),
        "load_from": (["train", config], [f"load_from={bad}"]),
        "export": (["export", config, str(bad), "--out", str(tmp_path / "m.onnx")], []),
        "da_net": (["train", str(CONFIGS / "demo/cd_profile.py")], [f"model.da_net={bad}"]),
        "backbone": (["train", config], source),
    }[use]
    options += [f"{key}={value}" for key, value in QUICK.items()]
    assert main([*command, "--work-dir", str(tmp_path), "--cfg-options", *options]) == 2
    message = capsys.readouterr().err
    assert "bad.pth" in message and cause in message
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_cannot_have_other_files_deleted(checkpoint, tmp_path):
    precious = write(tmp_path, {"mine/best_a.pth": "", "work/iter_/a": "", "work/notes.pth": ""})
    content = torch.load(checkpoint)
    planted = {"best_ckpt": str(precious / "mine/best_a.pth"), "keep_ckpt_ids": ["/../notes", 1, 2]}
    content["message_hub"]["runtime_info"].update(planted)
    content["message_hub"]["resumed_keys"].update(dict.fromkeys(planted, True))
    torch.save(content, tmp_path / "theirs.pth")
    config = quick(TWO, tmp_path / "work")
    config.default_hooks.checkpoint.update(save_best="mean/box_diagonal", rule="less")
    train(config, str(tmp_path / "theirs.pth"))
    assert (precious / "mine/best_a.pth").exists() and (precious / "work/notes.pth").exists()
    assert len(list(Path(tmp_path, "work").glob("best_*.pth"))) == 1


def test_added_and_reordered_markups_keep_their_regressors(checkpoint, tmp_path):
    config = quick(TWO, tmp_path, load_from=str(checkpoint), optim_wrapper__optimizer__lr=0.0)
    config.model.head.markups = ["merl68", "lapa106", "ibug68"]
    before, after = torch.load(checkpoint)["state_dict"], weights(train(config))
    for key in ("head.regressors.ibug68.weight", "head.regressors.lapa106.weight"):
        assert torch.equal(before[key], after[key])
    assert not torch.equal(*(after[f"head.regressors.{n}.weight"] for n in ("merl68", "ibug68")))


def test_other_markups_are_an_error_where_they_would_mislead(checkpoint, tmp_path):
    config = quick(TWO, tmp_path, model__head__markups=["lapa106", "ibug68"])
    with pytest.raises(ValueError, match="iter_2.pth: The checkpoint's markups are .*load_from"):
        train(config, str(checkpoint))
    with pytest.raises(ValueError, match="no run to resume"):
        train(quick(TWO, tmp_path), "mmdvln://fast")
    with pytest.raises(ValueError, match="no regressor for merl68"):
        evaluate(quick(TWO, tmp_path, model__head__markups=["merl68"]), str(checkpoint))


def test_weights_that_are_not_finite_are_never_saved(tmp_path, monkeypatch):
    def poison(self, closure=None):
        self.param_groups[0]["params"][0].data.fill_(np.nan)

    monkeypatch.setattr("mmdvln.engine.ConvMuon._step_convolutions", lambda self, *_: poison(self))
    with pytest.raises(FloatingPointError, match="nothing was saved"):
        train(quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=1))
    assert not list(tmp_path.glob("*.pth*"))


def test_faces_with_no_extent_are_listed_before_training(tmp_path):
    write(tmp_path, {**pair("a", points(5)), **pair("b", np.ones((5, 2)))})
    with pytest.raises(DataError, match="one place:\n.*b.pts$"):
        FaceDataset(str(tmp_path), "all")


@pytest.mark.parametrize("pickled", [False, True])
def test_a_teachers_file_is_data_too(tmp_path, pickled):
    np.savez(tmp_path / "set.npz", about=np.array([MakesFolder(tmp_path / "ran")], object))
    if not pickled:
        (tmp_path / "set.npz").write_bytes((tmp_path / "set.npz").read_bytes()[:50])
    with pytest.raises(DataError, match="set.npz is truncated, or not"):
        read_pseudo_labels(tmp_path / "set.npz", [])
    assert not (tmp_path / "ran").exists()


class Reaches:
    def __reduce__(self):
        return getattr, (HistoryBuffer, "__init__")


def test_mmengines_log_history_loads_and_opens_no_other_door(tmp_path):
    torch.save(dict(state_dict={}, log=HistoryBuffer([1.0, 3.0], [1, 1])), tmp_path / "log.pth")
    assert read_checkpoint(str(tmp_path / "log.pth"))["log"].mean() == 2
    for other in (Reaches(), np.array([MakesFolder(tmp_path / "ran")], object)):
        torch.save(dict(state_dict={}, log=other), tmp_path / "bad.pth")
        with pytest.raises(ValueError, match="could run code"):
            read_checkpoint(str(tmp_path / "bad.pth"))
    assert not (tmp_path / "ran").exists()
