"""Scores become chances, in the file and in the weights saved beside it."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.special import expit

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.deploy.calibration import fit_platt
from mmdvln.deploy.export import export
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.models.stored import find_checkpoint
from tests.deploy.models import by_mmpose, photo
from tests.running import CONFIGS, quick

CALIBRATION = "head.regressors.ibug68.calibration"


def test_the_fit_recovers_a_known_line():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 40_000)
    near = rng.random(len(logits)) < expit(0.5 * logits - 1)
    assert fit_platt(logits, near, faces=5000) == pytest.approx((0.5, -1), abs=0.04)


def test_few_faces_move_the_line_less_than_many():
    logits, near = np.linspace(-2, 2, 680), np.ones(680, bool)
    assert 0 < fit_platt(logits, near, faces=1)[1] < fit_platt(logits, near, faces=80)[1] < 10


def test_the_fit_never_reverses_the_order_of_the_points():
    logits = np.linspace(-3, 3, 1000)
    assert fit_platt(logits, logits < 0, faces=1000)[0] > 0


@pytest.mark.slow
def test_an_overconfident_model_is_exported_with_true_chances(trained, tmp_path):
    state = torch.load(find_checkpoint(trained), weights_only=True)["state_dict"]
    state["head.regressors.ibug68.bias"][:, 2] += 3
    state[CALIBRATION] = torch.tensor([2.0, 5.0])  # an earlier fit must not leak into this one
    save_file({key: value.contiguous() for key, value in state.items()}, tmp_path / "a.safetensors")
    config = quick("cpu/tiny_300w", tmp_path, val_dataloader__dataset__val_fraction=0.5)
    report = export(config, tmp_path / "a.safetensors", tmp_path / "m.onnx")

    find, scores, near = Landmarker(tmp_path / "m.onnx"), [], []
    for face in read_faces("data/300w", "val", val_fraction=0.5):
        box = tight_box(face.points)
        (found,) = find(face.image, [box], refine=False)
        limit = find.info.score_distance * np.linalg.norm(box[2:] - box[:2])
        near.append(np.linalg.norm(found.points - face.points, axis=1) <= limit)
        scores.append(found.scores)
    fit = report.calibrations["ibug68"]
    assert fit.faces == len(near)
    assert (fit.near, fit.after) == pytest.approx((np.mean(near), np.mean(scores)), abs=2e-3)
    assert fit.before > np.mean(near) + 0.2
    assert np.mean(scores) == pytest.approx(np.mean(near), abs=0.03)


@pytest.mark.slow
def test_a_stated_distance_goes_into_the_file_and_leaves_the_scores(trained, tmp_path):
    (image, boxes), scores = photo(), {}
    for card in ({}, {"score_distance": 0.05}):
        export(quick("cpu/tiny_300w", tmp_path, model_card=card), trained, tmp_path / "m.onnx")
        find = Landmarker(tmp_path / "m.onnx")
        scores[find.info.score_distance] = find(image, boxes, refine=False)[0].scores
    assert scores[0.05] == pytest.approx(scores[0.02])


@pytest.mark.slow
def test_saved_weights_answer_as_the_file_does_and_need_no_data(
    trained, tmp_path, monkeypatch, capsys
):
    config, weights = CONFIGS / "cpu" / "tiny_300w.py", tmp_path / "w.safetensors"
    first, second = tmp_path / "first.onnx", tmp_path / "new" / "second.onnx"
    options = ["--work-dir", trained, "--out", first, "--weights-out", weights, "--int8"]
    assert main(["export", *map(str, [config, *options])]) == 0
    said = capsys.readouterr().out
    assert "ibug68: scores calibrated on" in said
    assert "int8 changes the validation error by" in said
    assert load_file(weights)[CALIBRATION].tolist() != [1, 0]
    assert weights.stat().st_mode == first.stat().st_mode

    image, boxes = photo()
    monkeypatch.chdir(tmp_path)
    assert main(["export", *map(str, [config, weights, "--out", second])]) == 0
    said = capsys.readouterr().out
    assert "Validation data is missing: data/300w" in said
    assert "scores stay as in the checkpoint: ibug68" in said
    assert "of PyTorch on random images" in said
    (wanted,) = by_mmpose(quick("cpu/tiny_300w", tmp_path), weights, image, boxes)
    scores = np.concatenate([face.keypoint_scores for face in wanted])
    for path, tolerance in ((second, 1e-4), (first, 0.01)):
        found = [face.scores for face in Landmarker(path)(image, boxes, refine=False)]
        assert abs(found - scores).mean() < tolerance
