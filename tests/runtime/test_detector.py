import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose

from mmdvln import Landmarker
from mmdvln.geometry import Placement, tight_box
from mmdvln.media import read_image
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.detection.pyramid import Detection
from mmdvln.runtime.model import Model
from mmdvln.runtime.query import Query
from tests.runtime import dots


def photo(*faces, width=2000, height=1500):
    image = np.zeros((height, width, 3), np.uint8)
    for x, y, side in faces:
        cv2.circle(image, (x, y), side // 2, (30, 30, 30), -1)
    return image


def check(found, faces):
    assert len(found) == len(faces)
    for (_, place), (x, y, side) in zip(found, faces, strict=True):
        assert_allclose(place[:3], (x, y, side), atol=0.2 * side)


def test_min_face_finds_small_faces_once_wherever_tiles_meet(discs):
    small = [(x, 150 + x // 20, 16) for x in range(40, 2000, 70)]
    image = photo((1000, 950, 1000), (200, 600, 200), *small)
    check(Detector()(image), [(1000, 950, 1000), (200, 600, 200)])
    found = Detector(min_face=16)(image)
    check(found[:2], [(1000, 950, 1000), (200, 600, 200)])
    check(sorted(found[2:], key=lambda face: face.placement.x), small)


def test_a_small_face_beside_a_large_one_is_found(discs):
    faces = (400, 240, 420), (100, 100, 48), (100, 300, 28)
    check(Detector()(photo(*faces, width=640, height=480)), faces)


@pytest.mark.parametrize(
    ("size", "widths"),
    [((640, 480), [256, 128, 64]), ((4000, 3000), [896, 448, 224, 112, 56]), ((30, 30), [60])],
)
def test_an_image_is_scanned_once_whatever_is_found(size, widths, monkeypatch):
    seen = []
    dots.as_detector(monkeypatch, lambda view: seen.append(view.shape[1]) or [])
    assert Detector()(photo(width=size[0], height=size[1])) == [] and seen == widths


@pytest.mark.parametrize(("detected", "scores"), [(0.35, [0.68]), (0.25, [])])
def test_a_good_fit_makes_up_for_a_weak_detection(dot_model, detected, scores, monkeypatch):
    def weak(view):
        return [one._replace(score=detected) for one in dots.find_discs(view)]

    dots.as_detector(monkeypatch, weak)
    found = Landmarker(dot_model)(dots.scene((90, 150, 100)))
    assert [face.detector_score for face in found] == pytest.approx(scores, abs=0.02)


@pytest.mark.parametrize(("detected", "passes"), [(0.4, 1), (0.9, 3)])
def test_only_a_weak_candidate_is_given_up_after_a_hopeless_fit(
    dot_model, detected, passes, monkeypatch
):
    def found(view):
        return [one._replace(score=detected) for one in dots.find_discs(view)]

    dots.as_detector(monkeypatch, found)
    runs, run = [], Model.run
    monkeypatch.setattr(Model, "run", lambda *args: runs.append(1) or run(*args))
    monkeypatch.setattr(Query, "trust", lambda *_: 0.0)
    Landmarker(dot_model)(dots.scene((150, 110, 100, 25)))
    assert len(runs) == passes


def test_a_face_that_is_taken_for_upright_is_fitted_upside_down(monkeypatch):
    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    find = Landmarker("open")
    (upright,) = find(portrait)
    turned = (511, 599) - upright.points
    mistaken = Detection(0.7, Placement.around(tight_box(turned)))
    monkeypatch.setattr(Detector, "__call__", lambda *_: [mistaken])
    (face,) = find(portrait[::-1, ::-1])
    assert np.linalg.norm(face.points - turned, axis=1).mean() < 4


def test_the_network_never_sees_more_than_a_tile(monkeypatch):
    shapes = []
    dots.as_detector(monkeypatch, lambda view: shapes.append(view.shape[:2]) or [])
    assert Detector(min_face=12)(photo(width=1500, height=700)) == []
    assert 500 < np.max(shapes) <= 898


def test_options(discs):
    faces = [(1500, 700, 400), (400, 400, 300), (900, 1200, 100)]
    image = photo(*faces)
    check(Detector()(image), faces)
    check(Detector(min_face=200)(image), faces[:2])
    assert Detector(threshold=0.96)(image) == []


def test_confirm(discs):
    image = dots.scene((90, 150, 100))
    assert Detector().confirm(image, Placement(90, 150, 100, 40)) == 0.95
    assert Detector().confirm(image, Placement(250, 60, 100)) == 0


@pytest.mark.parametrize(
    "option", [{"threshold": 60}, {"threshold": np.nan}, {"min_face": 0.1}, {"max_faces": 0}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Detector(**option)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_bad_detector_files(tmp_path, content):
    with pytest.raises(FileNotFoundError, match="y.onnx"):
        Detector(tmp_path / "y.onnx")
    (tmp_path / "y.onnx").write_bytes(content)
    with pytest.raises(ValueError, match="y.onnx: not a YuNet"):
        Detector(tmp_path / "y.onnx")(dots.scene())


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (33, 33)])
def test_tiny_images_have_no_faces(shape):
    assert Detector()(np.full((*shape, 3), 128, np.uint8)) == []
