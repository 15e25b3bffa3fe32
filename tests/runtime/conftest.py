import pytest

from mmdvln import Landmarker
from tests.runtime import dots


@pytest.fixture(scope="session")
def dot_model(tmp_path_factory):
    return dots.write_model(tmp_path_factory.mktemp("model") / "dots.onnx")


@pytest.fixture
def discs(monkeypatch):
    """Detectors made during the test find the dot faces."""
    monkeypatch.setattr("mmdvln.runtime.detector.open_yunet", lambda *_: dots.find_discs)


@pytest.fixture
def find(dot_model, discs):
    return Landmarker(dot_model)
