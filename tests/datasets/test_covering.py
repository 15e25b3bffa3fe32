"""Which points learn a low score, and the warps that make expressions."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmdvln.datasets import (
    CoverFace,
    CropFace,
    DegradeFace,
    DeriveMarkups,
    FaceDataset,
    LoadFace,
    MoveFeatures,
    PackFace,
    RandomMirror,
)
from mmdvln.datasets.extremes import are_extreme
from mmdvln.datasets.targets import Targets
from mmdvln.labels import LabelledFace
from mmdvln.labels.writing import write_faces
from mmdvln.markups import get_markup
from mmdvln.media import write_image
from tests.datasets.test_mesh_transforms import sample
from tests.workflows.teacher.heads import MESH, posed

IBUG = get_markup("ibug68")


@pytest.fixture
def photos(tmp_path):
    write_image(tmp_path / "white.png", np.full((80, 120, 3), 255, np.uint8))
    return [str(tmp_path)]


def cropped(yaw=0, seed=0):
    results = CropFace(96)(DeriveMarkups()(sample(posed(yaw), seed)))
    return results | {"img": np.full((96, 96, 3), 150, np.uint8)}


def low(results, markup=IBUG):
    labels = Targets.gather([PackFace()(results)["data_samples"]]).of(markup)
    assert labels.weights.all()
    return set(np.flatnonzero(labels.scoring[0] < 0).tolist())


@pytest.mark.parametrize("seed", range(5))
def test_eyes_behind_drawn_glasses_learn_low_scores(photos, seed):
    assert not low(CoverFace(photos, 0, 0)(cropped(seed=seed)))
    assert set(range(36, 48)) <= low(CoverFace(photos, 0, 1)(cropped(seed=seed))) <= set(range(48))


def shaded(light):
    results = cropped()
    level = round(results["pseudo_labels"][36:48, 1].mean())
    results["img"][level - 8 : level + 10] = light
    return results


def test_glare_lightens_only_real_lenses_and_they_stay_covered(photos):
    glared = CoverFace(photos, 0, 0, glare=1)(shaded(20))
    x, y = glared["pseudo_labels"][36:42].mean(axis=0).round().astype(int)
    assert glared["img"][y, x].min() > 20 and set(range(36, 48)) <= low(glared)
    assert_array_equal(CoverFace(photos, 0, 0, glare=1)(shaded(120))["img"], shaded(120)["img"])


@pytest.mark.parametrize(("light", "taught"), [(20, -1), (80, 0), (120, 1)])
def test_dim_eyes_teach_their_place_but_no_score(photos, light, taught):
    results = CoverFace(photos, 0, 0, dim=0.65)(shaded(light))
    labels = Targets.gather([PackFace()(results)["data_samples"]]).of(IBUG)
    assert labels.weights.all() and (labels.scoring[0, 48:] == 1).all()
    assert (labels.scoring[0, 36:48] == taught).all()


def test_so_do_eyes_that_were_photographed_behind_lenses(photos):
    results = shaded(20)
    covered = CoverFace(photos, 0, 0)(dict(results))
    assert_array_equal(covered["img"], results["img"])
    assert set(range(36, 48)) <= low(covered) and {468, 473} <= low(covered, MESH)


@pytest.mark.parametrize("seed", range(5))
def test_so_do_just_the_points_under_a_piece(photos, seed):
    results = CoverFace(photos, 1, 0)(cropped(seed=seed))
    x, y = results["transformed_keypoints"][0].round().astype(int).clip(0, 95).T
    deep = cv2.erode(results["img"], np.ones((5, 5), np.uint8))[y, x, 0] == 255
    touched = results["img"][y, x, 0] > 150
    assert set(np.flatnonzero(deep)) <= low(results, MESH) <= set(np.flatnonzero(touched))


@pytest.mark.parametrize(("mirrored", "corner", "other"), [(0, 48, 54), (1, 54, 48)])
def test_so_do_all_markups_where_the_labels_mark_a_cover(photos, tmp_path, mirrored, corner, other):
    shape, path = posed()[:, :2], tmp_path / "set/a.png"
    write_image(path, np.full((224, 224, 3), 150, np.uint8))
    visible = np.arange(478) != 61  # the mouth's right corner
    write_faces([LabelledFace(path, shape, visible, MESH)], path.with_name("a.json"), "coco")
    steps = [LoadFace(), RandomMirror(mirrored), DeriveMarkups(), CropFace(96)]
    faces = FaceDataset(str(path.with_name("a.json")), "all", pipeline=steps)
    results = CoverFace(photos, 0, 0)(faces[0])
    assert corner in low(results) and not {other, 30, 36, 45} & low(results)


@pytest.mark.parametrize(("yaw", "far", "near"), [(75, 45, 36), (-75, 36, 45)])
def test_so_does_the_far_side_of_a_profile(yaw, far, near):
    results = cropped(yaw)
    assert posed(yaw)[263 if far == 45 else 33, 2] > posed(yaw)[:, 2].mean()
    assert far in low(results) and not {near, 30, 8} & low(results)
    assert not low(cropped(yaw / 3))


@pytest.mark.parametrize("seed", range(8))
def test_labels_move_with_the_pixels(seed):
    results = cropped(seed=seed)
    results["transformed_keypoints"][0, [14, 17, 87, 317], 1] += 6  # an open mouth
    results["img"] = np.indices((96, 96), np.float32)[::-1].transpose(1, 2, 0).copy()
    moved = MoveFeatures(1)(dict(results))
    for key in ("transformed_keypoints", "pseudo_labels"):
        before, after = (one[key].reshape(1, -1, 2).astype("f") for one in (results, moved))
        within = ((before > 4) & (before < 91) & (after > 0) & (after < 95)).all(axis=2)
        sources = cv2.remap(moved["img"], after, None, cv2.INTER_LINEAR)
        assert_allclose(sources[within], before[within], atol=0.1)


def test_warps_are_larger_than_a_networks_error():
    moves = [MoveFeatures(1)(cropped(seed=seed))["pseudo_labels"] for seed in range(20)]
    assert np.ptp(moves, axis=0).max(axis=1)[[19, 24, 48, 54]].min() > 2


def test_a_pupil_moves_up_and_down_between_its_eyes_corners():
    moved = [MoveFeatures(1)(cropped(seed=seed)) for seed in range(20)]
    heights = np.array([one["transformed_keypoints"][0, :, 1] for one in moved])
    assert np.ptp(heights[:, 468] - heights[:, [33, 133]].mean(axis=1)) > 1.5


def test_red_and_blue_can_be_swapped():
    image = np.full((8, 8, 3), (1, 2, 3), np.uint8)
    assert DegradeFace(colour=0, swap=1)({"img": image})["img"][0, 0].tolist() == [3, 2, 1]


def test_extremes_are_the_rare_faces():
    rng = np.random.default_rng(0)
    shapes = np.array([posed(*rng.normal(0, 4, 3))[:, :2] for _ in range(200)])
    shapes[7, [14, 87, 317, 178, 402], 1] += 20
    shapes[9] = posed(60)[:, :2]
    rare = are_extreme(shapes, MESH, 0.01)
    assert rare[[7, 9]].all() and rare.sum() <= 16
    with pytest.raises(ValueError, match="left_brow"):
        are_extreme(shapes[:, :5], get_markup("mtfl5"), 0.01)


@pytest.mark.filterwarnings("error")
def test_a_face_with_missing_eyes_is_quietly_no_extreme():
    shapes = np.array([posed(yaw)[:, :2] for yaw in (0, 5, 10, 40, 60)])
    shapes[4, list(MESH.parts["left_eye"])] = np.nan
    assert np.flatnonzero(are_extreme(shapes, MESH, {"turned": 0.1})).tolist() == [3]


def test_extremes_can_be_those_of_one_look():
    rng = np.random.default_rng(0)
    shapes = np.array([posed(*rng.normal(0, 4, 3))[:, :2] for _ in range(100)])
    shapes[7, [14, 87, 317, 178, 402], 1] += 20
    for eye in (list(MESH.parts[name]) for name in ("left_eye", "right_eye")):
        shapes[3, eye, 1] = shapes[3, eye, 1].mean()
    for look, face in (("shut_eyes", 3), ("open_mouth", 7)):
        assert np.flatnonzero(are_extreme(shapes, MESH, {look: 0.01})).tolist() == [face]
    with pytest.raises(ValueError, match=r"shut_eyes.*got \['closed'\]"):
        are_extreme(shapes, MESH, {"closed": 0.01})
