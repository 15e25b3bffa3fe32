"""A sample of every format that we write. Never rewrite one: a new version gets a new folder."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.apis import inference_topdown, init_model

from mmdvln import Landmarker
from mmdvln.datasets.pseudo_labels import read_pseudo_labels
from mmdvln.engine.launch import evaluate, load_config, train
from mmdvln.labels import read_faces
from mmdvln.markups import Markup, get_markup
from mmdvln.scoring.errors_file import read_errors
from mmdvln.scoring.matching import read_predictions
from mmdvln.workflows.adapt.graph import MixedRows, add_rows

V1 = Path(__file__).with_name("v1")
LABELS = [[10.5, 12], [21, 12.25], [16, 17], [12, 23], [20, 23]]
BOX = (10.5, 12, 21, 23)
ANSWER = np.array(json.loads((V1 / "results.jsonl").read_bytes())["faces"][0]["points"])


@pytest.fixture(autouse=True)
def among_the_samples(monkeypatch):
    monkeypatch.chdir(V1)


@pytest.mark.parametrize(
    "name", ["pts", "labels.csv", "labels.coco.json", "labels.dlib.xml", "labels.cvat.xml"]
)
def test_labels(name):
    (face,) = read_faces(name, "all")
    assert (face.points.tolist(), face.visible.tolist()) == (
        LABELS,
        [True, True, False, True, True],
    )
    assert face.markup == get_markup("mtfl5") and face.image.samefile("pts/a.png")


@pytest.mark.parametrize("name", ["labelme", "labels.studio.json", "labels.jsonl"])
def test_labels_for_labelling_tools_and_as_json_lines(name):
    (face,) = read_faces(name, "all")
    assert (face.points.tolist(), face.visible.tolist()) == (
        LABELS,
        [True, True, False, True, True],
    )
    assert face.markup == get_markup("mtfl5") and face.image.name == "a.png"


def test_results_as_pts_files():
    (face,) = read_faces("results", "all")
    assert face.model_labelled and face.markup.name == "mtfl5" and face.image.samefile("pts/a.png")
    np.testing.assert_allclose(face.points, ANSWER, 0, 1e-3)


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv", "results.coco.json"])
def test_results(name):
    (found,) = read_predictions(name, 5)
    assert found.image == Path("pts/a.png") and np.ptp(ANSWER) > 1
    np.testing.assert_allclose(found.points, ANSWER, 0, 1e-4)


@pytest.mark.parametrize("name", ["model.onnx", "adapted.onnx"])
def test_models(name):
    np.testing.assert_allclose(Landmarker(name)("pts/a.png", [BOX])[0].points, ANSWER, 0, 2e-3)


def test_adapting_an_earlier_export_makes_rows_an_ordinary_input():
    old = Landmarker("model.onnx").info
    info = replace(old, markups=(*old.markups, Markup("one", 1)), derived=("one",))
    added = MixedRows(np.array([0]), np.eye(1, dtype=complex), np.eye(1), np.zeros(1))
    session = onnxruntime.InferenceSession(add_rows(Path("model.onnx").read_bytes(), added, info))
    assert [one.name for one in session.get_inputs()] == ["input", "rows"]


def test_an_adapted_markup():
    found = Landmarker("adapted.onnx")("pts/a.png", [BOX], "middles")[0].points
    np.testing.assert_allclose(found, (ANSWER[[0, 3]] + ANSWER[[1, 4]]) / 2, 0, 2e-3)


@pytest.mark.parametrize("name", ["checkpoint.pth", "weights.safetensors"])
def test_weights(name):
    model = init_model(load_config("tiny.py"), name, "cpu")
    found = inference_topdown(model, "pts/a.png", [BOX])[0].pred_instances.keypoints[0]
    np.testing.assert_allclose(found, ANSWER, 0, 0.03)


def test_a_checkpoint_resumes_and_gives_its_stored_errors(tmp_path):
    stored = read_errors("errors.json")["pts"].errors["box_diagonal"]
    figures = evaluate(load_config("tiny.py", work_dir=tmp_path), "checkpoint.pth")
    assert figures["pts/box_diagonal"] == pytest.approx(stored[0], rel=1e-4)
    assert train(load_config("tiny.py", work_dir=tmp_path), "checkpoint.pth").iter == 80


def test_a_teachers_labels():
    table, points = read_pseudo_labels(Path("taught.npz"), ["a.png#0"])
    assert table.markups == (get_markup("mtfl5"),) and points.tolist() == [LABELS]
