import math

import numpy as np
import pytest

from mmdvln.labels import read_faces
from mmdvln.markups import get_markup
from mmdvln.scoring import measures

IBUG = get_markup("ibug68")


@pytest.fixture
def truth():
    """One face with pupils 40 apart, eye corners 50 apart and a box diagonal of 100."""
    points = np.full((1, 68, 2), 30.0)
    points[0, [0, 16]] = (0, 0), (60, 80)
    points[0, 36:42, 0] = 5, 10, 10, 15, 10, 10
    points[0, 42:48, 0] = 45, 50, 50, 55, 50, 50
    return points


@pytest.mark.parametrize(
    ("norm", "size"), [("inter_pupil", 40), ("inter_ocular", 50), ("box_diagonal", 100)]
)
def test_each_norm(truth, norm, size):
    assert measures.face_errors(truth + (3, 4), truth, IBUG, norm) == pytest.approx([5 / size])


@pytest.mark.parametrize("norm", measures.NORMS)
def test_errors_do_not_depend_on_place_or_scale(norm):
    truth, predicted = np.random.default_rng(0).normal(size=(2, 20, 68, 2))
    np.testing.assert_allclose(
        measures.face_errors(7 * predicted + 3, 7 * truth + 3, IBUG, norm),
        measures.face_errors(predicted, truth, IBUG, norm),
    )


def test_inner_points_leave_out_the_jaw_and_the_inner_mouth_corners(truth):
    predicted = truth.copy()
    predicted[0, [*range(17), 60, 64]] += 50
    predicted[0, 30, 0] += 49
    errors = measures.face_errors(predicted, truth, IBUG, "box_diagonal", inner=True)
    assert errors == pytest.approx([0.01])


def test_unlabelled_points_are_left_out(truth):
    predicted = truth + (2, 0)
    predicted[0, 30], truth[0, 30, 1] = 999, np.nan
    assert measures.face_errors(predicted, truth, IBUG, "box_diagonal") == pytest.approx([0.02])


def test_half_an_eye_gives_no_pupil(truth):
    truth[0, 37] = np.nan
    sizes = [measures.face_sizes(truth, IBUG, norm)[0] for norm in measures.NORMS]
    np.testing.assert_equal(sizes, [np.nan, 50, 100])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fill", [np.nan, 5.0])
def test_a_face_with_no_points_or_no_extent_has_no_error(fill):
    truth = np.full((1, 68, 2), fill)
    baseline = measures.mean_shape_baseline(truth)
    for norm in measures.NORMS:
        assert np.isnan(measures.face_errors(baseline, truth, IBUG, norm)).all()


def test_a_profile_has_only_its_box():
    truth = np.random.default_rng(0).random((1, 30, 2))
    sizes = [measures.face_sizes(truth, get_markup("cfp30"), norm)[0] for norm in measures.NORMS]
    assert np.isnan(sizes).tolist() == [True, True, False]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_prediction_is_a_failure(truth, bad):
    predicted = truth.copy()
    predicted[0, 3, 0] = bad
    assert measures.face_errors(predicted, truth, IBUG, "inter_pupil") == [np.inf]


def test_summaries():
    errors = [0.02, 0.08, np.nan, 0.06, 0.2]
    assert measures.mean_error(errors) == pytest.approx(0.09)
    assert measures.failure_rate(errors, 0.08) == 0.25
    assert measures.auc(errors, 0.08) == pytest.approx((0.75 + 0.25) / 4)
    assert measures.ced(errors, [0, 0.02, 0.07, 1]).tolist() == [0, 0.25, 0.5, 1]


def test_auc_is_the_area_under_the_curve():
    errors = np.random.default_rng(0).gamma(3, 0.015, 200)
    curve = measures.ced(errors, np.linspace(0, 0.08, 20_001))
    assert measures.auc(errors, 0.08) == pytest.approx(curve.mean(), abs=1e-4)
    assert measures.failure_rate(errors, 0.08) == pytest.approx(1 - curve[-1])


@pytest.mark.filterwarnings("error")
def test_summaries_of_nothing_are_nan():
    assert math.isnan(measures.mean_error([np.nan]))
    assert math.isnan(measures.auc([], 0.1))
    assert math.isnan(measures.failure_rate([np.nan], 0.1))
    assert np.isnan(measures.ced([], [0.1])).all()


def test_mean_shape_averages_places_within_boxes():
    truth = [
        [[0, 0], [10, 10], [2, 2]],
        [[100, 0], [300, 50], [220, 20]],
        [[0, 0], [10, 10], [np.nan, np.nan]],
    ]
    np.testing.assert_allclose(
        measures.mean_shape_baseline(truth)[:, 2], [[4, 3], [180, 15], [4, 3]]
    )
    boxed = measures.mean_shape_baseline(truth, [[0, 0, 100, 100]] * 3)
    np.testing.assert_allclose(boxed[1], [[0, 0], [100, 100], [40, 30]])


def test_bad_arguments_are_named(truth):
    with pytest.raises(ValueError, match="inter_pupil, inter_ocular, box_diagonal"):
        measures.face_sizes(truth, IBUG, "nose")
    with pytest.raises(ValueError, match=r"predicted must be \(N, 68, 2\) for ibug68"):
        measures.face_errors(truth[0], truth, IBUG, "inter_pupil")
    with pytest.raises(ValueError, match="2 predicted faces"):
        measures.face_errors(truth.repeat(2, axis=0), truth, IBUG, "inter_pupil")
    with pytest.raises(ValueError, match="threshold"):
        measures.auc([0.1], 0)


def test_real_eye_corners_are_further_apart_than_pupils(real_data):
    truth = [face.points for face in read_faces(real_data / "300w", "test")]
    ocular, pupil = (measures.face_sizes(truth, IBUG, n) for n in ("inter_ocular", "inter_pupil"))
    assert np.mean(ocular / pupil) == pytest.approx(1.4, abs=0.05)
