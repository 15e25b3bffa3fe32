"""The benchmarks' own measures, on inputs whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import clips, detection, fairface, mouths, pose, robustness, tracking, video
from benchmarks.boxes import best_match
from benchmarks.eyes import openings
from benchmarks.samples import Sample, errors
from benchmarks.setting import interval
from mmdvln.geometry import tight_box
from mmdvln.labels import LabelledFace
from mmdvln.markups import get_markup
from tests.runtime import dots

FACE = (150.3, 110.6, 100, 15)


@pytest.fixture(scope="module")
def sample():
    points = dots.truth(*FACE)
    label = LabelledFace(Path("a.png"), points, np.ones(68, bool), get_markup("ibug68"))
    return Sample(dots.scene(FACE), points, label)


def red_dot(image):
    weights = (image[..., 2].astype(float) - 80).clip(0)
    return [(weights * axis).sum() / weights.sum() for axis in np.indices(weights.shape)[::-1]]


def red_dot_from(points):
    shape = np.c_[dots.shape(get_markup("ibug68")), np.ones(68)]
    return np.r_[dots.DOTS[0], 1] @ np.linalg.lstsq(shape, points, rcond=None)[0]


@pytest.mark.parametrize("condition", ["Face of 64 px", "Face of 32 px", "Rolled 45 degrees"])
def test_labels_move_with_the_pixels(sample, condition):
    changed = robustness.CONDITIONS[condition](sample)
    assert_allclose(red_dot(changed.image), red_dot_from(changed.points), atol=0.15)


def test_a_clips_frames_follow_its_views(sample):
    stage, views = clips.stage(sample), clips.views("shake", 4)
    for frame, view in zip(clips.frames(stage, views), views, strict=True):
        assert_allclose(red_dot(frame), red_dot_from(clips.project(stage.points, view)), atol=0.2)


@pytest.mark.parametrize("motion", ["sway", "shake", "turn"])
@pytest.mark.parametrize("delay", [0, 0.5])
def test_lag_is_the_delay(sample, motion, delay):
    stage, views = clips.stage(sample), clips.views(motion, 60)
    late = (clips.MOTIONS[motion]((index - delay) / clips.FPS) for index in range(60))
    answers = iter([[], *([clips.project(stage.points, view)] for view in [*late][1:])])
    track = video.follow(lambda *_: next(answers), stage, [None] * 60, views)
    assert np.isnan(track[0]).all()
    assert video.lag(track, views) == pytest.approx(delay, abs=0.03)
    assert (video.jitter(track) < 1e-6) == (delay == 0)


def test_jitter_of_white_noise():
    track = np.random.default_rng(0).normal(0, 0.3, (200, 68, 2))
    assert video.jitter(track) == pytest.approx(0.6, rel=0.02)
    assert np.isnan(video.lag(track, clips.views("still", 200)))


def test_a_missed_face_has_no_error(sample):
    diagonal = np.hypot(*(sample.box[2:] - sample.box[:2]))
    found = errors([sample.points + (3, 4), None], [sample] * 2, "box_diagonal")
    assert_allclose(found, [5 / diagonal, np.nan])
    assert np.isnan(errors([None], [sample], "box_diagonal")).all()


def test_best_match(sample):
    box = tight_box(sample.points)
    assert best_match([box + 200, box + 20, box + 5], box) == 2
    assert best_match([box + 70], box) is None and best_match([], box) is None


def test_openings():
    points = np.zeros((68, 2))
    points[36:42] = [(0, 0), (3, -1), (7, -2), (10, 0), (7, 2), (3, 1)]
    points[42:48, 0] = points[36:42, 0]
    assert_allclose(openings(points), [0.3, 0])
    points[[48, 54]] = (0, 0), (20, 0)
    points[[61, 62, 63, 67, 66, 65]] = [(5, 0), (10, 0), (15, 0), (5, 4), (10, 7), (15, 4)]
    assert mouths.gaps(points) == pytest.approx(0.25)


def test_a_repeated_or_misplaced_box_is_a_false_face():
    truth = np.array([(0, 0, 50, 50, 1), (100, 0, 150, 50, 0), (200, 0, 250, 50, 1)])
    boxes = [truth[0, :4], truth[0, :4] + 3, truth[1, :4], truth[0, :4] + 300]
    assert detection.tally(boxes, truth) == (1, 2)


def test_a_threshold_is_lowered_until_the_false_faces_are_too_many():
    truth = np.array([(0, 0, 50, 50, 1), (100, 0, 150, 50, 0), (200, 0, 250, 50, 1)])
    found = [(0.5, truth[2, :4]), (0.9, truth[0, :4]), (0.8, truth[1, :4]), (0.7, truth[0, :4])]
    photos = found, [], [(0.6, truth[0, :4] + 300)]
    rows = np.concatenate([detection.gains(one, truth) for one in photos])
    assert [detection.found_within(rows, most) for most in (0, 1, 2)] == [1, 1, 2]


def test_yunet_is_compared_on_the_photos_after_its_training_split():
    trained = ["0_Parade_9.jpg", "0_Parade_1.jpg", "13_Interview_2.jpg", "2_Demonstration_5.jpg"]
    unseen = ["1_Handshaking_3.jpg", "10_People_1.jpg", "9_Press_4.jpg"]
    assert detection.validation_split(trained + unseen) == unseen
    assert detection.validation_split(trained) == []


def test_each_kind_of_tracking_fault_is_counted():
    points = dots.truth(*FACE)
    answers = iter([{0: points}, {0: points}, {5: points}, {5: points}])
    shots = [(None, people) for people in ({0: points}, {1: points}, {1: points}, {})]
    faults = tracking.count_faults(lambda frame: next(answers), shots)
    assert faults == {"passed": 1, "changed": 1, "stray": 1}


def test_wobble_ignores_rigid_motion():
    track = np.array([dots.truth(9 * t * t, 0, 100 + t * t, 3 * t * t) for t in range(9)])
    assert tracking.wobble(track) < 1e-9
    assert tracking.wobble(track + np.random.default_rng(0).normal(0, 1, track.shape)) > 0.01


def test_gaze_is_the_pupils_place_between_the_corners_at_any_roll():
    markup, points = get_markup("wflw98"), np.zeros((98, 2))
    points[60:68, 0], points[68:76, 0] = np.linspace(0, 10, 8), np.linspace(20, 30, 8)
    points[96:] = (2, 1), (27, -1)
    assert_allclose(fairface.gaze(points @ [[0.6, 0.8], [-0.8, 0.6]], markup), [0.2, 0.7])


def test_a_bias_of_each_eye_is_no_correlation():
    one, other = np.random.default_rng(0).normal(0, 0.02, (2, 500, 2)) + (0.4, 0.6)
    assert abs(fairface.correlation(one, other)) < 0.1
    assert fairface.correlation(one, 2 * one) == pytest.approx(1)


def test_angles_differ_the_shorter_way_round():
    assert_allclose(pose.misses(np.array([179, -10]), np.array([-179, 5])), [2, 15])


def test_an_interval_is_two_standard_errors():
    assert interval(np.array([0.04, 0.06, np.nan] * 50)) == "5.00% ± 0.20"
