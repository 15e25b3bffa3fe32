"""Projects that share a name keep their own checkpoints, and weights keep their terms."""

import shutil
from pathlib import Path

import pytest
import torch
from mmengine.runner import Runner
from mmpose.registry import MODELS

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.deploy.describe import describe
from mmdvln.deploy.export import _provenance
from mmdvln.engine.inheriting import read_provenance
from mmdvln.engine.launch import load_config, train
from mmdvln.engine.teaching import teach
from mmdvln.engine.work_folder import PROJECT_KEY, checkpoint_to_resume, own_checkpoint
from mmdvln.files.writing import locked
from mmdvln.media import read_image, write_image
from mmdvln.models.provenance import PROVENANCE_KEY, provenance_of
from mmdvln.models.stored import read_checkpoint, save_half
from mmdvln.runtime.fingerprints import of_photo, unpack
from tests.running import QUICK

STORED = Path(__file__).parents[1] / "stored" / "v1"
RESEARCH, FREE = "Research only: made of 300-W", "CC0"
CONFIG = """
_base_ = "{base}"
train_dataloader = dict(dataset=dict(datasets=[dict(data_root={root}, split="all")]))
train_cfg = dict(max_iters=1)
val_cfg = val_dataloader = val_evaluator = None
model_card = dict(licence={licence!r})
"""
LATEST = "work_dirs/mine/iter_1.pth"


def project(folder, licence, faces="faces", **options):
    """``folder/mine.py``, which trains a very small network for one step."""
    shutil.copytree(STORED / "pts", Path(folder, faces), dirs_exist_ok=True)
    root = '"{{fileDirname}}/' + faces + '"'
    Path(folder, "mine.py").write_text(
        CONFIG.format(base=STORED / "tiny.py", root=root, licence=licence)
    )
    options = {key.replace("__", "."): value for key, value in options.items()}
    return load_config(f"{folder}/mine.py", {**QUICK, "train_cfg.max_iters": 1, **options})


def as_released(path):
    content = torch.load(path)
    del content["meta"][PROVENANCE_KEY], content["meta"][PROJECT_KEY]
    torch.save(content, path)


@pytest.fixture(autouse=True)
def first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(config := project("a", RESEARCH))
    return config


@pytest.mark.parametrize("released", [False, True])
def test_another_project_neither_replaces_nor_takes_the_checkpoints(released, capsys):
    if released:
        as_released(LATEST)
    project("b", RESEARCH)
    Path("pts").mkdir()  # the test faces' folder
    before = {path: path.read_bytes() for path in Path("work_dirs/mine").glob("*.p*")}
    for command, cause in (
        (["train"], "an earlier run's checkpoints, such as iter_1.pth"),
        (["train", "--resume"], "iter_1.pth is another project's"),
        (["test"], "iter_1.pth is another project's"),
        (["export", "--out", "m.onnx"], "iter_1.pth is another project's"),
    ):
        assert main([command[0], "b/mine.py", *command[1:]]) == 2
        assert cause in capsys.readouterr().err
    assert len(before) == 2 and all(path.read_bytes() == old for path, old in before.items())
    assert checkpoint_to_resume(load_config("a/mine.py")) == LATEST


def test_a_project_may_move_but_not_become_another():
    assert checkpoint_to_resume(load_config("work_dirs/mine/mine.py")) == LATEST
    shutil.move("a", "moved")
    config = load_config("moved/mine.py")
    assert checkpoint_to_resume(config) == own_checkpoint(config) == LATEST
    Path("work_dirs/mine/last_checkpoint").unlink()
    assert Path(checkpoint_to_resume(config)).samefile(LATEST)
    with pytest.raises(ValueError, match="its config's licence was 'Research only"):
        checkpoint_to_resume(project("a", FREE))
    with pytest.raises(ValueError, match="it was trained on .*a/faces"):
        checkpoint_to_resume(project("a", RESEARCH, "others"))


def test_a_second_run_must_ask_and_loses_nothing_if_it_cannot_start(first):
    with pytest.raises(FileExistsError, match="earlier run"):
        train(first)
    with pytest.raises(FileExistsError, match="earlier run"):
        Runner.from_cfg(first).train()
    running = locked(Path("work_dirs/mine/last_checkpoint"))
    with running, pytest.raises(FileExistsError, match="another run is writing"):
        train(first, "auto")
    with pytest.raises(ValueError, match="--overwrite would delete it"):
        train(project("b", FREE, load_from=LATEST), overwrite=True)
    with pytest.raises(ValueError, match="no mmdvln://slow"):
        train(project("b", FREE, load_from="mmdvln://slow"), overwrite=True)
    assert read_provenance(LATEST).terms == RESEARCH
    train(project("b", FREE, train_cfg__max_iters=2), overwrite=True)
    assert [path.name for path in Path("work_dirs/mine").glob("*.pth")] == ["iter_2.pth"]
    assert read_provenance("work_dirs/mine").terms == FREE


@pytest.mark.parametrize("way", ["load_from", "resume", "da_net", "backbone", "teacher", "stock"])
def test_terms_are_inherited(way, first):
    backbone = dict(type="Pretrained", checkpoint=LATEST, prefix="backbone")
    decision = dict(type="CandidateDecisionHead")
    options = {
        "load_from": dict(load_from="half.safetensors"),
        "resume": dict(train_cfg__max_iters=2),
        "da_net": dict(model__type="FlipArbiter", model__da_net=LATEST, model__decision=decision),
        "backbone": dict(model__backbone__init_cfg=backbone),
        "teacher": dict(train_dataloader__dataset__pseudo_labels="labels"),
        "stock": dict(load_from=LATEST, default_hooks__checkpoint__type="CheckpointHook"),
    }[way]
    if way == "teacher":
        teach(first, None, Path("labels"), views=2)
    as_released(LATEST)
    save_half(read_checkpoint(LATEST), "half.safetensors")
    train(project("b", FREE, work_dir="second", **options), LATEST if way == "resume" else None)
    assert read_provenance("second").terms == f"{RESEARCH}. Also: {FREE}"


def test_an_export_has_the_checkpoints_terms_and_not_the_configs():
    free = project("b", FREE)
    assert _provenance(free, LATEST, None).terms == RESEARCH
    assert _provenance(free, LATEST, "MIT").terms == f"{RESEARCH}. Also: MIT"
    assert _provenance(free, "mmdvln://fast", None).terms == Landmarker("fast").info.licence

    bare = str(STORED / "weights.safetensors")
    assert _provenance(free, bare, None).terms == "unstated"
    same_sets = load_config(STORED / "tiny.py", {"model_card.licence": FREE})
    assert _provenance(same_sets, str(STORED / "checkpoint.pth"), None).terms == "unstated"
    train(project("d", None, work_dir="cardless"))
    assert _provenance(free, "cardless/iter_1.pth", None).terms == "unstated"
    assert _provenance(project("d", FREE), "cardless/iter_1.pth", None).terms == FREE
    assert _provenance(free, bare, "MIT").terms == "MIT"
    assert _provenance(project("c", RESEARCH), bare, None).terms == RESEARCH


def test_a_model_knows_its_training_faces_and_its_parents(first):
    config = project("b", FREE, work_dir="second", load_from=LATEST)
    write_image("b/faces/a.png", 255 - read_image("a/faces/a.png"))
    train(config)
    photos = {of_photo(f"{folder}/faces/a.png") for folder in "ab"}
    info = describe(config, MODELS.build(config.model), provenance=read_provenance("second"))
    assert unpack(info.trained_on) == photos and len(photos) == 2


def test_a_released_checkpoint_is_no_freer_than_what_it_started_from():
    def terms(start):
        config = f"load_from = {start!r}\nmodel_card = dict(licence='CC0')"
        return provenance_of({"meta": {"cfg": config}}).terms

    assert terms(None) == "CC0"
    assert terms("mmdvln://fast") == f"{Landmarker('fast').info.licence}. Also: CC0"
    assert terms("gone.pth") == "Derived from weights whose terms are unknown. Also: CC0"
    torch.save({"state_dict": {}, "meta": {PROVENANCE_KEY: '{"licence": 1}'}}, "bad.pth")
    with pytest.raises(ValueError, match="bad.pth: its record of its terms is damaged"):
        read_provenance("bad.pth")
