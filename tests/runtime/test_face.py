import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln import Face, Landmarker
from mmdvln.geometry import tight_box
from mmdvln.markups import Markup
from mmdvln.runtime.face import TEMPLATE
from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.pose import Pose
from mmdvln.runtime.query import Query
from tests.runtime import dots

FACE = (150, 110, 100)
BOX = tight_box(dots.truth(*FACE))


def posed(yaw, pitch, roll):
    points = fitted("pose_shape")
    for axis in ([0, -yaw, 0], [-pitch, 0, 0], [0, 0, roll]):
        points = points @ cv2.Rodrigues(np.radians(axis))[0].T
    return points[:, :2] * 40 + 200


@pytest.mark.parametrize(
    ("angles", "facing"),
    [
        ((0, 0, 0), "front"),
        ((20, -25, 170), "front"),
        ((45, 15, -30), "right"),
        ((-90, 10, 20), "left"),
    ],
)
def test_pose_and_facing(angles, facing):
    face = Face(Query(dots.info()), posed(*angles), np.ones(68))
    assert_allclose(face.pose, angles, atol=0.01)
    assert face.facing == facing


def test_the_signs_of_the_angles():
    level = posed(0, 0, 0)
    assert posed(30, 0, 0)[30, 0] > level[30, 0] + 5, "yaw takes the nose to the image's right"
    assert posed(0, 30, 0)[30, 1] < level[30, 1] - 5, "pitch takes it up"
    assert posed(0, 0, 30)[45, 1] > level[45, 1] + 5, "roll lowers the eye on the image's right"


def test_pose_ignores_points_with_low_scores():
    points, scores = posed(75, 0, 0), np.ones(68)
    hidden = [*range(9, 17), *range(22, 27), *range(42, 48)]
    points[hidden] += (15, 8)
    misled = Face(Query(dots.info()), points, scores.copy()).pose
    scores[hidden] = 0
    weighted = Face(Query(dots.info()), points, scores).pose
    assert abs(weighted.yaw - 75) < abs(misled.yaw - 75) / 4


def test_points_that_coincide_still_give_numbers():
    assert np.isfinite(Face(Query(dots.info()), np.zeros((68, 2)), np.zeros(68)).pose).all()


@pytest.mark.parametrize("markups", [("ibug68", "wflw98"), ("mtfl5",), ("mtfl5", "cfp30")])
def test_pose_comes_from_whichever_markup_can_give_it(tmp_path, markups):
    find = Landmarker(dots.write_model(tmp_path / "m.onnx", dots.info(markups)))
    (face,) = find(dots.scene((*FACE, 20)), [BOX], markups[-1])
    assert_allclose(face.pose, (0, 0, 20), atol=3)


@pytest.mark.parametrize(("mirrored", "facing"), [(False, "right"), (True, "left")])
@pytest.mark.parametrize("decision", ["caller", None])
def test_a_profile_model_has_a_side_but_no_pose(tmp_path, discs, decision, mirrored, facing):
    find = Landmarker(
        dots.write_model(tmp_path / "m.onnx", dots.info(["cfp30"], decision=decision))
    )
    (face,) = find(dots.scene((*FACE, 0, mirrored)))
    assert face.pose is None and face.facing == facing


def test_a_bare_markup_says_what_it_cannot_give(tmp_path, discs):
    about = dots.info([Markup("mine", 7)], decision=None)
    (face,) = Landmarker(dots.write_model(tmp_path / "m.onnx", about))(dots.scene(FACE))
    assert face.to_dict()["pose"] is None and face.facing is None
    with pytest.raises(ValueError, match="no markup of this model defines"):
        face.aligned(dots.scene(FACE))
    with pytest.raises(ValueError, match="names no parts"):
        face.part("left_eye")


def test_parts_are_the_subjects_own(find):
    (face,) = find(dots.scene(FACE), [BOX])
    assert face.part("left_eye")[:, 0].min() > face.part("right_eye")[:, 0].max()
    with pytest.raises(ValueError, match="choose from jaw"):
        face.part("ear")


@pytest.mark.parametrize("size", [112, 224])
def test_aligned_crop_puts_the_five_points_on_the_template(size):
    five = dots.place(np.array(TEMPLATE) - 56, 150.4, 120.2, 1.3, 35)
    image = np.zeros((240, 320), np.uint8)
    ys, xs = np.mgrid[:240, :320]
    image[:] = 255 * np.exp(-((xs - five[0, 0]) ** 2 + (ys - five[0, 1]) ** 2) / 30)
    crop = Face(Query(dots.info(["mtfl5"])), five, np.ones(5)).aligned(image, size)
    moments = cv2.moments(crop[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert crop.shape == (size, size, 3)
    assert_allclose(centre, (np.array(TEMPLATE[0]) + 0.5) * size / 112 - 0.5, atol=0.05)


def test_json_and_pickle(find):
    (face,) = find(dots.scene(FACE), markup="wflw98")
    record = json.loads(json.dumps(face.to_dict()))
    assert record == pickle.loads(pickle.dumps(face)).to_dict()
    assert_allclose(record["points"], face.points, atol=6e-4)
    assert_allclose(record["box"], tight_box(face.points), atol=6e-4)
    assert (record["markup"], record["facing"], len(record["scores"])) == ("wflw98", "front", 98)
    assert list(record["pose"]) == ["yaw", "pitch", "roll"]


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (25, -20), (-50, 10), (0, 25)])
def test_measured_pose_follows_the_head_and_treats_both_sides_alike(yaw, pitch):
    query = Query(replace(dots.info(), pose_fit="measured"))

    def rotation(points):
        return Face(query, points, np.ones(68)).rotation

    points, mirror = posed(yaw, pitch, 0), np.diag([-1, 1, 1])
    found, level = (Pose.from_rotation(rotation(p)) for p in (points, posed(0, 0, 0)))
    assert_allclose(np.subtract(found, level), (yaw, pitch, 0), atol=12)
    flipped = points[list(query.markup.flip)] * (-1, 1)
    assert_allclose(rotation(flipped), mirror @ rotation(points) @ mirror, atol=0.005)
    turn = cv2.Rodrigues(np.radians([0, 0, 130.0]))[0]
    assert_allclose(rotation(3 * points @ turn[:2, :2].T), turn @ rotation(points), atol=1e-6)
    assert np.isfinite(rotation(np.zeros((68, 2)))).all()
