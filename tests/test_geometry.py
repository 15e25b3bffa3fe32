import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmdvln.geometry import (
    Placement,
    crop,
    crop_matrix,
    invert,
    mirror_box,
    mirror_points,
    transform,
)
from tests.datasets.spots import find_spot, spot
from tests.strategies import angles, boxes, markups, seeded, shapes, sizes


@pytest.mark.parametrize("side", [30, 150, 400, 900])
@pytest.mark.parametrize(("angle", "mirror"), [(0, False), (25, False), (-70, True)])
def test_pixels_land_where_the_matrix_puts_points(side, angle, mirror):
    point = np.array([510.3, 480.8])
    image = spot(point, (1000, 1000), side / 20)
    box = np.array([500, 490, 500, 490]) + side / 2 * np.array([-1, -1, 1, 1])
    matrix = crop_matrix(box, 64, 1.25, angle, mirror)
    found = find_spot(crop(image, matrix, 64))
    np.testing.assert_allclose(found, transform(point, invert(matrix)), atol=0.05)


def test_a_large_face_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (900, 450))
    small = crop(stripes, crop_matrix((150, 150, 760, 760), 64, 1.25), 64)
    assert np.ptp(small) <= 2


def test_the_crop_of_a_mirrored_image_is_the_mirrored_crop():
    image = spot((40.2, 31.0), (80, 101), 6)
    box = np.array([20.5, 10, 71, 66])
    plain = crop(image, crop_matrix(box, 48, 1.25), 48)
    turned = crop(image[:, ::-1].copy(), crop_matrix(mirror_box(box, 101), 48, 1.25), 48)
    assert np.abs(turned[:, ::-1].astype(int) - plain).max() <= 1


def test_a_mirror_is_its_own_inverse():
    points, flip = np.array([[0.0, 1], [9, 2], [4, 3]]), [1, 0, 2]
    once = mirror_points(points, 10, flip)
    assert once.tolist() == [[0, 2], [9, 1], [5, 3]]
    assert mirror_points(once, 10, flip).tolist() == points.tolist()


@pytest.mark.parametrize("box", [(5, 5, 5, 5), (9, 0, 1, 8), (0, 0, np.nan, 8), (0, 0, np.inf, 8)])
def test_a_box_without_extent_is_refused(box):
    with pytest.raises(ValueError, match="x0, y0, x1, y1"):
        crop_matrix(box, 64, 1.25)


@seeded
@given(boxes, sizes, st.floats(1, 2), angles, st.booleans(), shapes(4))
def test_a_crop_is_a_similarity_about_the_boxs_centre(box, size, padding, angle, mirror, points):
    matrix = crop_matrix(box, size, padding, angle, mirror)
    centre = transform(np.full(2, (size - 1) / 2), matrix)
    np.testing.assert_allclose(centre, (box[:2] + box[2:]) / 2, atol=1e-6)
    step = max(box[2:] - box[:2]) * padding / size
    np.testing.assert_allclose(matrix[:, :2].T @ matrix[:, :2] / step**2, np.eye(2), atol=1e-9)
    assert (np.linalg.det(matrix[:, :2]) < 0) == mirror
    there = transform(points, invert(matrix))
    np.testing.assert_allclose(transform(there, matrix), points, atol=1e-5)


@seeded
@given(st.floats(110, 140), st.floats(4, 100), angles, st.booleans())
def test_a_crop_of_a_ramp_holds_its_own_coordinates(centre, side, angle, mirror):
    ramp = np.dstack(np.meshgrid(*[np.arange(256, dtype=np.float32)] * 2))
    matrix = crop_matrix([centre - side / 2] * 2 + [centre + side / 2] * 2, 12, 1.25, angle, mirror)
    wanted = transform(np.dstack(np.meshgrid(range(12), range(12))), matrix)
    np.testing.assert_allclose(crop(ramp, matrix, 12), wanted, atol=0.05 + side / 500)


@seeded
@given(boxes, sizes, angles, st.integers(1, 5000), markups(), st.data())
def test_mirroring_the_image_mirrors_the_crop(box, size, angle, width, markup, data):
    points = data.draw(shapes(markup.num_points))
    mirrored = mirror_points(points, width, markup.flip)
    np.testing.assert_allclose(mirror_points(mirrored, width, markup.flip), points)

    def in_crop(points, box, angle):
        return transform(points, invert(crop_matrix(box, size, 1.2, angle)))

    wanted = mirror_points(in_crop(points, box, angle), size, markup.flip)
    found = in_crop(mirrored, mirror_box(box, width), -angle)
    np.testing.assert_allclose(found, wanted, 1e-6, 1e-3)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_placement_moves_into_the_middle_of_its_own_crop_and_stands_upright(mirror):
    place = Placement(40, 70, 30, 125)
    to_crop = invert(crop_matrix(place.box, 61, 2, place.roll, mirror))
    np.testing.assert_allclose(place.moved(to_crop), (30, 30, 30.5, 0), atol=1e-9)
    assert place._replace(roll=135).moved(to_crop).roll == pytest.approx(-10 if mirror else 10)
