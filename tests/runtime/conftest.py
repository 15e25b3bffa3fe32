from dataclasses import replace

import pytest

from mmdvln import Landmarker
from mmdvln.runtime.model import Model
from tests.runtime import dots


@pytest.fixture(scope="session")
def dot_model(tmp_path_factory):
    return dots.write_model(tmp_path_factory.mktemp("model") / "dots.onnx")


@pytest.fixture(scope="session")
def hand_model(tmp_path_factory):
    """A tall model, cropped as MMPose crops, whose ``hand`` is no face and whose ``ibug68`` is."""
    about = dots.info([dots.HAND, "ibug68"], input_size=(48, 64), affine="topdown", decision=None)
    about = replace(
        about, default_markup="hand", not_faces=["hand"], box_fits={"hand": [0, 0, 1.1]}
    )
    return dots.write_model(tmp_path_factory.mktemp("model") / "hand.onnx", about)


@pytest.fixture
def discs(monkeypatch):
    """Detectors made during the test find the dot faces."""
    dots.as_detector(monkeypatch, dots.find_discs)


@pytest.fixture
def find(dot_model, discs):
    return Landmarker(dot_model)


@pytest.fixture
def weak_model(dot_model, monkeypatch):
    """The dot model with scores near 0, and a detector that is only fairly sure."""

    def unsure(image):
        return [one._replace(score=0.72) for one in dots.find_discs(image)]

    def weak(self, crops, rows, run=Model.run):
        points, scores, *others = run(self, crops, rows)
        return [points, scores / 100, *others]

    dots.as_detector(monkeypatch, unsure)
    monkeypatch.setattr(Model, "run", weak)
    return dot_model
