import sys

import numpy as np
import pytest

from mmdvln.datasets.synthetic_head import draw_face
from mmdvln.geometry import Placement, tight_box
from mmdvln.media import read_image, write_image
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.detection.pyramid import Detection
from tools import mine_false_faces


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Runs on a drawn face and a blank photo, to which the detector gives one score."""
    image, points = draw_face(np.random.default_rng(0), 0)
    write_image(tmp_path / "photos/drawn.png", image)
    write_image(tmp_path / "photos/blank.png", 0 * image)
    arguments = [tmp_path / "photos", "-o", tmp_path / "mined", "--model", "open"]
    monkeypatch.setattr(sys, "argv", ["mine", *map(str, arguments)])

    def run(score):
        found = [Detection(score, Placement.around(tight_box(points)))]
        monkeypatch.setattr(Detector, "__call__", lambda *_: found)
        mine_false_faces.main()
        return list((tmp_path / "mined").iterdir())

    return run


def test_only_a_faint_place_whose_fit_is_trusted_is_saved(mine):
    (path,) = mine(0.3)
    assert "drawn" in path.name and read_image(path).shape == (160, 160, 3)


def test_a_photo_with_a_sure_face_gives_nothing(mine):
    assert mine(0.9) == []


def test_an_earlier_runs_crops_are_not_mixed_in(mine, capsys):
    mine(0.3)
    with pytest.raises(SystemExit, match="^2$"):
        mine(0.3)
    assert "mined" in capsys.readouterr().err
