"""MMPose's own scripts and API, unchanged, on our configs."""

import json
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
import mmpose
from mmpose.apis import MMPoseInferencer, inference_topdown, init_model

from mmdvln.engine.launch import evaluate, train
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.media import read_image
from tests.running import CONFIGS, QUICK, quick, run_script, same

HOST = Path(mmpose.__file__).parent / ".mim" / "tools"
OURS = Path(__file__).parents[2] / "tools"
CONFIG = CONFIGS / "da_300w_sfl.py"


@pytest.fixture(autouse=True)
def _among_stock_sets(drawn, monkeypatch):
    """These tests use our own layouts, in place of the folder's."""
    monkeypatch.chdir(drawn)


def run_afresh(folder, *arguments):
    """In a new process, where the config's custom_imports is all that brings the plugin."""
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def work(drawn, tmp_path_factory):
    """Four steps by the host's train.py."""
    folder = tmp_path_factory.mktemp("host")
    options = [f"{key}={value}" for key, value in QUICK.items()]
    options.append("default_hooks.checkpoint.interval=2")
    run_afresh(drawn, HOST / "train.py", CONFIG, "--work-dir", folder, "--cfg-options", *options)
    return folder


@pytest.mark.parametrize("tools", [HOST, OURS], ids=["host", "ours"])
@pytest.mark.slow
def test_train_resumes(tools, drawn, work, tmp_path):
    resume = ["--resume", work / "iter_2.pth", "--work-dir", tmp_path]
    resume += ["--cfg-options", "default_hooks.logger.interval=1"]
    log = run_script(tools / "train.py", work / CONFIG.name, *resume)
    assert "resumed epoch: 0, iter: 2" in log and "lapa106" in log and "eta:" in log
    assert same(*(torch.load(folder / "iter_4.pth")["state_dict"] for folder in (work, tmp_path)))


@pytest.mark.slow
def test_both_test_scripts_give_the_same_figures(drawn, work, tmp_path):
    figures = []
    for tools, run in ((HOST, partial(run_afresh, drawn)), (OURS, run_script)):
        out = ["--work-dir", tmp_path, "--out", tmp_path / "figures.json"]
        run(tools / "test.py", CONFIG, work / "iter_4.pth", *out)
        figures.append(json.loads((tmp_path / "figures.json").read_text())["300w/inter_pupil"])
        (tmp_path / "figures.json").unlink()
    assert figures[0] == pytest.approx(figures[1])


@pytest.mark.parametrize("mode", ["original", "transformed"])
@pytest.mark.slow
def test_browse_dataset_draws_both_markups(mode, drawn, tmp_path):
    run = run_script if mode == "original" else partial(run_afresh, drawn)
    options = ["--mode", mode, "--not-show", "--max-item-per-dataset", "2"]
    run(HOST / "misc/browse_dataset.py", CONFIG, "--output-dir", tmp_path, *options)
    assert (
        sorted(path.parent.name for path in tmp_path.rglob("*.jpg")) == ["300w"] * 2 + ["sfl"] * 2
    )


@pytest.mark.parametrize(("markup", "count"), [("ibug68", 68), ("lapa106", 106)])
@pytest.mark.slow
def test_inference_gives_the_configs_markup_with_no_data_present(
    markup, count, drawn, work, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = {"model.test_cfg.markup": markup}
    model = init_model(str(CONFIG), str(work / "iter_4.pth"), "cpu", options)
    face = read_faces(drawn / "data/300w", "test")[0]
    (sample,) = inference_topdown(model, str(face.image), tight_box(face.points)[None])
    assert sample.pred_instances.keypoints.shape == (1, count, 2)
    assert model.dataset_meta["num_keypoints"] == count


@pytest.mark.slow
def test_inference_through_the_arbiter_is_right_facing_either_way(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    small = dict(codec__input_size=(48, 48), train_cfg__max_iters=150)
    train(quick("demo/da_profile_left", tmp_path / "da", **small))
    small.update(model__da_net=str(tmp_path / "da"), train_cfg__max_iters=100)
    config = quick("demo/cd_profile", tmp_path, **small)
    train(config)
    model, errors = init_model(config, str(tmp_path / "iter_100.pth"), "cpu"), []
    for face in read_faces(drawn / "data/pfl", "test"):
        box = tight_box(face.points)
        found = inference_topdown(model, read_image(face.image), box[None])[0].pred_instances
        assert found.use_mirrored[0] == (face.markup.side(face.points) > 0)
        distance = np.linalg.norm(found.keypoints[0] - face.points, axis=1).mean()
        errors.append(distance / np.hypot(*(box[2:] - box[:2])))
    assert np.mean(errors) == pytest.approx(evaluate(config)["pfl/box_diagonal"], rel=1e-3)
    assert np.mean(errors) < 0.04


@pytest.mark.parametrize("tools", [HOST, OURS], ids=["host", "ours"])
def test_train_takes_the_hosts_flags(tools, drawn, tmp_path):
    options = [f"{key}={value}" for key, value in QUICK.items()]
    options.append(f"visualizer.name={tmp_path.name}")  # MMEngine reuses one of the same name
    flags = ["--auto-scale-lr", "--show-dir", "shown", "--work-dir", tmp_path]
    flags += ["--amp"] * (tools == OURS or torch.cuda.is_available())
    log = run_script(tools / "train.py", CONFIG, *flags, "--cfg-options", *options)
    assert "Scaling the original LR by 0.0625" in log
    assert ("--amp means bf16" in log) == (tools == OURS and not torch.cuda.is_available())
    assert list(tmp_path.glob("*/vis_data/vis_image/*.png"))


@pytest.mark.parametrize("tools", [HOST, OURS], ids=["host", "ours"])
@pytest.mark.slow
def test_test_takes_the_hosts_flags(tools, drawn, work, tmp_path):
    flags = ["--show-dir", "shown", "--badcase", "--dump", tmp_path / "all.pkl"]
    flags += ["--work-dir", tmp_path, "--cfg-options", "default_hooks.badcase.badcase_thr=8"]
    flags.append(f"visualizer.name={tmp_path.name}")
    run_script(tools / "test.py", CONFIG, work / "iter_4.pth", *flags)
    bad = set()
    for sample in (samples := pickle.loads((tmp_path / "all.pkl").read_bytes())):
        found, truth = (sample[key]["keypoints"][0] for key in ("pred_instances", "gt_instances"))
        if np.linalg.norm(found - truth, axis=1).mean() > 0.08 * np.hypot(*np.ptp(truth, axis=0)):
            bad.add(sample["img_path"])
    assert len(samples) == len(list(tmp_path.glob("*/shown/*.jpg"))) == 16
    assert len(list(tmp_path.glob("*/badcase/*.jpg"))) == len(bad) > 0


def test_the_inferencer_finds_a_face_and_its_landmarks(tmp_path):
    portrait = get_sample_data("grace_hopper.jpg", asfileobj=False)
    infer = MMPoseInferencer(str(CONFIGS / "shipped/fast.py"), "mmdvln://fast", device="cpu")
    ((face,),) = next(infer(portrait, vis_out_dir=str(tmp_path)))["predictions"]
    eyes = np.reshape(face["keypoints"][36:48], (2, 6, 2)).mean(axis=1)
    np.testing.assert_allclose(eyes, [(223, 192), (304, 188)], atol=8)
    assert (tmp_path / "grace_hopper.jpg").is_file()
