"""The markups that are derived from mesh478."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln.geometry import mirror_points
from mmdvln.markups import get_markup
from mmdvln.workflows.teacher.deriving import DERIVED, derive, weights
from tests.workflows.teacher.heads import MESH, painted, posed


@pytest.mark.parametrize("name", DERIVED)
@pytest.mark.parametrize("angles", [(0, 0, 0), (40, -15, 10), (-75, 20, 170)])
def test_deriving_commutes_with_a_mirror_and_a_turn(name, angles):
    points, flip = posed(*angles)[:, :2], get_markup(name).flip
    found = derive(points, name)
    mirrored = derive(mirror_points(points, 224, MESH.flip), name)
    assert_allclose(mirrored, mirror_points(found, 224, flip), atol=0.01)
    turn = np.array([(0, 2), (-2, 0)], np.float32)
    assert_allclose(derive(points @ turn, name), found @ turn, atol=0.02)


def test_named_points_are_the_meshs_own():
    points = posed(20, 10)[:, :2]
    places = {30: 4, 33: 2, 36: 33, 39: 133, 45: 263, 48: 61, 51: 0, 57: 17, 62: 13, 66: 14}
    assert_allclose(
        derive(points, "ibug68")[list(places)], points[list(places.values())], atol=1e-4
    )
    five = [points[list(group)].mean(axis=0) for group in MESH.five]
    assert_allclose(derive(points, "mtfl5"), five, atol=1e-4)


@pytest.mark.parametrize("yaw", [-30, 30])
def test_the_jaw_follows_the_visible_outline_in_even_steps(yaw):
    shape = posed(yaw)
    outlines = cv2.findContours(painted(shape).max(axis=2), cv2.RETR_EXTERNAL, 1)[0]

    def furthest_inside(jaw):
        return max(abs(cv2.pointPolygonTest(outlines[0], point, True)) for point in jaw.tolist())

    jaw = derive(shape[:, :2], "ibug68")[:17]
    assert furthest_inside(jaw) < 3 < 10 < furthest_inside(weights("ibug68")[:17] @ shape[:, :2])
    for steps in np.linalg.norm(np.diff(jaw, axis=0), axis=1).reshape(2, 8):
        assert_allclose(steps, steps.mean(), rtol=0.05)
