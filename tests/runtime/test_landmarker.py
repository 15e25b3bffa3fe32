import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mmdvln import Landmarker
from mmdvln.geometry import fit_box, tight_box
from mmdvln.markups import Markup, get_markup
from mmdvln.runtime.model import Model
from tests.runtime import dots

FACE = (150.3, 110.6, 100)
BOX = tight_box(dots.truth(*FACE))


@pytest.fixture
def runs(monkeypatch):
    """The number of crops and of rows in each run of the network."""
    calls, run = [], Model.run

    def counted(self, crops, rows):
        calls.append((len(crops), len(rows)))
        return run(self, crops, rows)

    monkeypatch.setattr(Model, "run", counted)
    return calls


@pytest.mark.parametrize("side", [40, 100, 200, 500])
@pytest.mark.parametrize("markup", ["ibug68", "wflw98", "mtfl5"])
def test_points_land_on_the_right_pixels(find, side, markup):
    face = (300.3, 280.6, side)
    image = dots.scene(face, width=640, height=600)
    (found,) = find(image, [tight_box(dots.truth(*face))], markup)
    assert found.markup == markup and found.detector_score is None
    assert_allclose(found.points, dots.truth(*face, markup=markup), atol=0.1 + side / 2500)
    assert found.scores.shape == (get_markup(markup).num_points,)


def test_a_tight_box_costs_one_pass_over_the_rows_it_needs(find, runs):
    image = dots.scene(FACE)
    find(image, [BOX, BOX])
    find(image, [BOX], "mtfl5")
    assert runs == [(2, 68), (1, 5 + 28 + 8 + 8)], "the guide, the lids and the inner lips"


def test_no_boxes_and_no_faces(find, runs):
    assert find(dots.scene(FACE), boxes=[]) == []
    assert find(dots.scene(FACE), boxes=np.empty((0, 4))) == []
    assert find(dots.scene()) == []
    assert runs == []


@pytest.mark.parametrize("roll", [0, 25, -70, 120, 180])
def test_detected_faces_at_any_roll(find, roll):
    (face,) = find(dots.scene((*FACE, roll)))
    assert_allclose(face.points, dots.truth(*FACE, roll), atol=0.2)
    assert face.scores.min() > 0.98, "the last crop was upright"
    assert 0.97 < face.detector_score < 0.99


def test_refine_recovers_from_a_box_that_cuts_the_face(find):
    image, rough = dots.scene(FACE), BOX + (42, 5, 30, -5)
    assert abs(find(image, [rough], refine=False)[0].points - dots.truth(*FACE)).max() > 1
    assert_allclose(find(image, [rough])[0].points, dots.truth(*FACE), atol=0.2)
    assert_allclose(find(image, [rough], refine=True)[0].points, dots.truth(*FACE), atol=0.2)


@pytest.mark.parametrize(("scale", "shift"), [(1.3, 0), (2, 0), (0.75, 0), (1, 15)])
def test_only_a_box_that_disagrees_with_its_fit_is_refined(find, runs, scale, shift):
    image, rough = dots.scene(FACE), fit_box(BOX, (shift / 100, 0, scale))
    found = find(image, [BOX, rough, fit_box(BOX, (0.05, 0, 1.1))])
    assert [crops for crops, _ in runs[:3]] == [3, 1, 1]
    assert_allclose(found[1].points, find(image, [rough], refine=True)[0].points, atol=1e-3)
    runs.clear()
    find(image, [rough], refine=False)
    assert len(runs) == 1


def test_a_face_cut_by_the_edge(find):
    (face,) = find(dots.scene((36, 120, 100)))
    assert_allclose(face.points, dots.truth(36, 120, 100), atol=0.2)
    assert face.points.min() < 0


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_one_sided_markup_works_on_both_sides(find, runs, mirrored):
    (face,) = find(dots.scene((*FACE, 0, mirrored)), [BOX], "cfp30")
    one_sided = dots.shape(get_markup("cfp30")) + (dots.ONE_SIDED * 1.25, 0)
    assert_allclose(face.points, dots.place(one_sided, *FACE, 0, mirrored), atol=0.15)
    assert len(runs) == 1 + mirrored and face.scores.min() > 0.9


def test_mirroring_renumbers_a_markup_with_a_flip_map(tmp_path):
    pair = Markup("pair", 2, flip=(1, 0))
    about = dots.info([pair], standardized={"pair": "left"})
    find = Landmarker(dots.write_model(tmp_path / "m.onnx", about))
    (face,) = find(dots.scene((*FACE, 0, True)), [BOX])
    expected = dots.place(dots.shape(pair) + (dots.ONE_SIDED * 1.25, 0), *FACE, 0, True)
    assert_allclose(face.points, expected[::-1], atol=0.15)


@pytest.mark.parametrize(("decision", "markup"), [("graph", "cfp30"), ("caller", "wflw98")])
def test_other_cases_are_not_run_twice(tmp_path, runs, decision, markup):
    find = Landmarker(dots.write_model(tmp_path / "m.onnx", dots.info(decision=decision)))
    find(dots.scene((*FACE, 0, True)), [BOX], markup)
    assert len(runs) == 1


def test_every_kind_of_image_gives_the_same_points(find, tmp_path):
    image = dots.scene(FACE)
    cv2.imwrite(str(tmp_path / "a.png"), image)
    wide = np.pad(image, ((0, 0), (0, 9), (0, 0)))
    kinds = [
        tmp_path / "a.png",
        str(tmp_path / "a.png"),
        Image.fromarray(image[..., ::-1]),
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        image[..., ::-1].copy()[..., ::-1],
        np.asfortranarray(image),
        wide[:, :-9],
    ]
    for kind in kinds:
        assert_array_equal(find(kind)[0].points, find(image)[0].points)


def test_a_batch_equals_single_calls(find, runs):
    images = [dots.scene(FACE), dots.scene(), dots.scene((70, 70, 60), (220, 140, 110))]
    images.append(images[0])
    boxes = [[BOX] * 20, None, None, []]
    together = find.batch(images, boxes)
    assert [len(faces) for faces in together] == [20, 0, 2, 0]
    assert [count for count, _ in runs] == [2, 16, 4]
    assert together[2][0].box[0] > 150, "the largest face is first"
    for image, given, faces in zip(images, boxes, together, strict=True):
        for one, other in zip(find(image, given), faces, strict=True):
            assert_allclose(one.points, other.points, atol=1e-3)


def test_threads_share_one_landmarker(find):
    faces = [(100 + 5 * index, 120, 90) for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(find, map(dots.scene, faces)))
    for face, (answer,) in zip(faces, found, strict=True):
        assert_allclose(answer.points, dots.truth(*face), atol=0.2)


@pytest.mark.parametrize(
    "boxes",
    [(0, 0, 9, 9), [(0, 0, 9)], [(9, 0, 0, 9)], [(0, 0, 0, 0)], [(0, 0, np.nan, 9)], "box", [[]]]
    + [[(0, 0, np.inf, 9)], [(0, 0, 1e30, 1e30)], [(5, 0, 5, 9)]],
)
def test_bad_boxes(find, boxes):
    with pytest.raises(ValueError, match=r"\(x0, y0, x1, y1\)"):
        find(dots.scene(), boxes)


def test_bad_arguments(find):
    with pytest.raises(ValueError, match="choose from mtfl5, ibug68"):
        find(dots.scene(), markup="lapa106")
    with pytest.raises(ValueError, match="2 entries for 1 images"):
        find.batch([dots.scene()], [None, None])
    with pytest.raises(TypeError, match="list of images"):
        find.batch("photo.jpg")


@pytest.mark.slow
def test_imports_are_lazy():
    code = (
        "import sys, mmdvln.markups, mmdvln.runtime.metadata\n"
        "assert 'onnxruntime' not in sys.modules\n"
        "from mmdvln import Face, Landmarker, Tracker\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
