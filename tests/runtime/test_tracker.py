import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmdvln import Landmarker, Tracker
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.detection.finding import Finder
from mmdvln.runtime.smoothing import blend
from tests.runtime import dots


def ids(faces):
    return [face.id for face in faces]


def test_faces_keep_their_ids_and_the_detector_rests(find, monkeypatch):
    scans, scan = [], Detector.__call__
    monkeypatch.setattr(Detector, "__call__", lambda *args: scans.append(1) or scan(*args))
    track = Tracker(find, detect_every=10)
    for step in range(25):
        faces = (70 + 2 * step, 70, 90 - step, 2 * step), (250 - step, 170, 60 + step)
        found = track(dots.scene(*faces))
        assert ids(found) == [0, 1]
        for face, answer in zip(faces, found, strict=True):
            assert_allclose(answer.points, dots.truth(*face), atol=1.2)
    assert len(scans) == 3


def test_a_new_face_is_found_at_the_next_detection(find):
    track, one, two = Tracker(find, detect_every=4), (70, 70, 80), (230, 150, 100)
    seen = [ids(track(dots.scene(one, *[two][:step]))) for step in range(6)]
    assert seen == [[0]] * 4 + [[0, 1]] * 2


@pytest.mark.parametrize("arrival", [1, 2, 3])
def test_by_default_a_face_that_steps_in_is_missed_for_two_frames_at_most(find, arrival):
    track, one, two = Tracker(find), (70, 70, 80), (230, 150, 100)
    frames = [dots.scene(one)] * arrival + [dots.scene(one, two)] * 3
    assert [ids(track(frame)) for frame in frames][-1] == [0, 1]


def test_a_face_that_vanishes_is_dropped_at_once_and_remembered_briefly(find):
    track, there, gone = Tracker(find, memory=3), dots.scene((150, 120, 90)), dots.scene()
    frames = [there, there, *[gone] * 3, there, *[gone] * 4, there]
    assert [ids(track(frame)) for frame in frames] == [[0], [0], [], [], [], [0], *[[]] * 4, [1]]


def test_a_face_that_walks_out_is_dropped(find):
    track = Tracker(find)
    seen = [ids(track(dots.scene((x, 120, 80)))) for x in range(230, 420, 8)]
    assert seen[:7] == [[0]] * 7 and seen[-6:] == [[]] * 6


def test_a_cut_to_another_place(find):
    track = Tracker(find)
    track(dots.scene((70, 70, 80)))
    (found,) = track(dots.scene((240, 160, 80)))
    assert found.id == 1
    assert_allclose(found.points, dots.truth(240, 160, 80), atol=0.2)
    track.reset()
    assert ids(track(dots.scene((70, 70, 80)))) == [0]


@pytest.mark.parametrize("detect_every", [15, None])
def test_faces_keep_their_ids_when_the_frames_change_size(find, detect_every):
    track, boxes = (
        Tracker(find, detect_every=detect_every),
        [(30, 30, 110, 110), (180, 100, 280, 200)],
    )
    for scale in (1, 2, 0.75):
        faces = np.array([(70, 70, 80), (230, 150, 100)]) * scale
        frame = dots.scene(*faces, width=round(320 * scale), height=round(240 * scale))
        found = track(frame, boxes if scale == 1 else None)
        assert ids(found) == [0, 1]
        assert_allclose([f.points for f in found], [dots.truth(*f) for f in faces], atol=0.5)


def test_a_frame_after_a_long_gap_is_searched(find):
    track, one, two = Tracker(find), (70, 70, 80), (230, 150, 100)
    track(dots.scene(one), time=0)
    assert ids(track(dots.scene(one, two), time=0.5)) == [0]
    assert ids(track(dots.scene(one, two), time=1.5)) == [0, 1]


def test_max_faces(dot_model, discs):
    track = Tracker(Landmarker(dot_model, max_faces=1), detect_every=1)
    track(dots.scene((70, 70, 60)))
    assert ids(track(dots.scene((70, 70, 60), (220, 150, 120)))) == [0]


def test_editing_a_result_does_not_move_the_track(find):
    track, frame = Tracker(find, "wflw98"), dots.scene((150, 120, 90))
    track(frame)[0].points[:] = 0
    assert_allclose(track(frame)[0].points, dots.truth(150, 120, 90, markup="wflw98"), atol=0.2)


def test_blend_quietens_noise():
    random, truth = np.random.default_rng(0), dots.truth(0, 0, 200)
    points, errors = truth, []
    for _ in range(60):
        points = blend(points, truth + random.normal(0, 0.5, truth.shape), 200, 1.0)
        errors.append(points - truth)
    assert np.std(errors) < 0.2
    assert_array_equal(blend(truth, truth + 0.1, 200, 0), truth + 0.1)


def test_blend_follows_a_blink_in_one_frame():
    opened, lids = dots.truth(0, 0, 200), [37, 38, 43, 44]
    closed = opened.copy()
    closed[lids, 1] += 8
    assert (blend(opened, closed, 200, 1.0) - opened)[lids, 1].min() > 7


@pytest.mark.parametrize("option", [{"smoothing": -1}, {"detect_every": 0}, {"memory": -1}])
def test_bad_options(find, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Tracker(find, **option)


def test_boxes_from_outside_start_tracks_and_our_detector_never_loads(dot_model, monkeypatch):
    monkeypatch.setattr("mmdvln.runtime.detection.detector.DetectorNetwork", None)
    track = Tracker(dot_model, detect_every=None)
    one, two = (70, 70, 80), (230, 150, 100)
    both, rough = dots.scene(one, two), [(25, 35, 105, 110), (185, 95, 275, 205)]
    assert track(both) == []
    assert ids(track(both, rough[:1])) == ids(track(both)) == ids(track(both, [])) == [0]
    found = track(both, rough)
    assert ids(found) == [0, 1] and found[1].detector_score is None
    assert_allclose(found[1].points, dots.truth(*two), atol=0.3)
    assert ids(track(dots.scene(two))) == [1]


def test_a_detector_of_ones_own_runs_on_the_same_schedule(dot_model):
    calls = []
    find = Landmarker(dot_model, detector=lambda image: calls.append(1) or [(30, 30, 110, 110)])
    track = Tracker(find, detect_every=5)
    assert [ids(track(dots.scene((70, 70, 80)))) for _ in range(11)] == [[0]] * 11
    assert len(calls) == 3


@pytest.mark.parametrize(("first", "found"), [(True, 1), (False, 0)])
def test_a_doubtful_face_is_taken_only_in_the_first_frame(
    dot_model, discs, first, found, monkeypatch
):
    monkeypatch.setattr(Finder, "score", lambda *_: 0.65)
    track, frame = Tracker(dot_model), dots.scene((150, 110, 100))
    track(frame if first else dots.scene())
    assert len(track(frame)) == found
