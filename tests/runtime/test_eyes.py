import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln import Face
from mmdvln.markups import get_markup
from mmdvln.runtime.blinks import Blinks
from mmdvln.runtime.openings import EyeOpening, Eyes
from mmdvln.runtime.query import Query
from tests.runtime import dots


def face_with(left, right, mouth, roll=0, scores=(1, 1, 1), **tracked):
    points = dots.truth(0, 0, 200)
    for start, opening in ((36, right), (42, left)):
        lid = 15 * opening
        eye = [(0, 0), (10, -lid), (20, -lid), (30, 0), (20, lid), (10, lid)]
        points[start : start + 6] = points[start] + eye
    points[[48, 54]] = (-30, 50), (30, 50)
    lip = 30 * mouth
    across, down = [-30, -10, 0, 10, 30, 10, 0, -10], [0, -lip, -lip, -lip, 0, lip, lip, lip]
    points[60:68] = np.column_stack([across, down]) + (0, 50)
    of_left, of_right, of_rest = scores
    scores = np.repeat([of_rest, of_right, of_left, of_rest], [36, 6, 6, 20])
    return Face(Query(dots.info()), dots.place(points, 300, 300, 1, roll), scores, **tracked)


@pytest.mark.parametrize("roll", [0, 70])
def test_openings_are_heights_over_widths_from_the_subjects_side(roll):
    face = face_with(0.3, 0.1, 0.5, roll)
    assert_allclose([*face.eye_opening, face.mouth_opening], (0.3, 0.1, 0.5), atol=1e-4)
    assert face.to_dict()["eye_opening"] == {"left": 0.3, "right": 0.1}


@pytest.mark.parametrize(("left", "right", "closed"), [(0.3, 0.3, 0), (0, 0.24, 0), (0.1, 0.05, 1)])
def test_closed_means_both(left, right, closed):
    face = face_with(left, right, 0)
    assert face.eyes_closed is bool(closed) and face.blinks is None


@pytest.mark.parametrize("tracked", [{}, dict(eyes_closed=False)])
def test_covered_eyes_are_neither_open_nor_closed(tracked):
    face = face_with(0.3, 0.3, 0.5, scores=(0.2, 0.3, 0.9), **tracked)
    assert face.eye_opening is face.eyes_closed is face.gaze is None
    assert face.to_dict()["eyes_closed"] is None and face.mouth_opening > 0.4


@pytest.mark.parametrize("score", [0.2, 0])
def test_eyes_that_score_as_low_as_the_rest_are_not_covered(score):
    assert face_with(0.3, 0.3, 0, scores=[score] * 3).eyes_closed is False


@pytest.mark.parametrize(("seen", "guessed", "closed"), [(0.05, 0.3, True), (0.3, 0.05, False)])
def test_beside_a_covered_eye_the_other_decides(seen, guessed, closed):
    assert face_with(seen, guessed, 0, scores=(0.9, 0.1, 0.9)).eyes_closed is closed


def test_every_markup_of_a_model_gives_the_same_openings(find):
    image = dots.scene((150, 110, 100))
    first, *others = (find(image, markup=name)[0] for name in ("ibug68", "mtfl5", "wflw98"))
    for face in others:
        assert_allclose(face.eye_opening, first.eye_opening, atol=0.01)
        assert_allclose(face.mouth_opening, first.mouth_opening, atol=0.01)


def test_a_model_with_no_outlines_has_no_openings():
    face = Face(Query(dots.info(["mtfl5"])), dots.shape(get_markup("mtfl5")), np.ones(5))
    assert face.eye_opening is face.mouth_opening is face.eyes_closed is None


def watch(shares, usual=0.3, fps=30, other=None):
    """Follow eyes through shares of their usual opening, given at 30 frames a second."""
    blinks, closed, noise = Blinks(), [], np.random.default_rng(0)
    for time in np.arange(0, len(shares) / 30, 1 / fps):
        share = np.interp(30 * time, range(len(shares)), shares)
        left, right = usual * (np.array([share, other or share]) + noise.normal(0, 0.03, 2))
        blinks.add(Eyes.of(EyeOpening(left, right), (0.5, 0.5)), time)
        closed.append(blinks.closed)
    return blinks.count, closed


OPEN, BLINK = [1.0] * 40, [0.6, 0.15, 0.1, 0.3, 0.6, 0.85]
SMILE = [*np.linspace(1, 0.55, 8), *[0.55] * 60, *np.linspace(0.55, 1, 8)]


@pytest.mark.parametrize("usual", [0.14, 0.4])
@pytest.mark.parametrize("fps", [15, 30, 120])
def test_blinks_count_in_narrow_and_wide_eyes_at_any_rate(usual, fps):
    count, closed = watch([*OPEN, *BLINK, *OPEN, *BLINK, *BLINK, *OPEN], usual, fps)
    assert count == 3 and 0 < np.mean(closed) < 0.15


def test_a_smile_a_squint_and_a_wink_are_no_blinks():
    assert watch([*OPEN, *SMILE, *OPEN])[0] == 0
    assert watch([*OPEN, *[0.55] * 15, *OPEN])[0] == 0
    assert watch([*OPEN, *BLINK, *OPEN], other=1.0)[0] == 0


def test_narrow_eyes_that_waver_do_not_blink():
    assert watch([*OPEN, 0.5, 0.5, *OPEN], usual=0.12)[0] == 0
    assert watch([*OPEN, 0.5, 0.5, *OPEN], usual=0.3)[0] == 1


def test_a_blink_in_a_smile_counts():
    assert watch([*OPEN, *SMILE[:-8], *(0.55 * np.array([*BLINK, *OPEN]))])[0] == 1


@pytest.mark.parametrize("before", [OPEN, []])
def test_sleep_is_closed_throughout_and_is_no_blink(before):
    count, closed = watch([*before, *[0.15] * 900, *OPEN])
    assert count == 0 and all(closed[len(before) : -len(OPEN)]) and not closed[-1]
