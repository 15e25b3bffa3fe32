"""The shipped weights in the settings that applications have."""

import multiprocessing
import pickle
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import clips, detection, tracking
from benchmarks.samples import load
from mmdvln import Landmarker, Tracker
from mmdvln.media import VideoReader, read_image

PATH = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
BGR = read_image(PATH)
RGB = BGR[..., ::-1].copy()
BOX = (160, 110, 370, 340)


@pytest.fixture(scope="module")
def fast():
    return Landmarker("fast")


@pytest.fixture(scope="module", params=["fast", "open"])
def either(request):
    return Landmarker(request.param)


def test_rgb_arrays_give_the_same_faces_and_files_are_not_swapped(fast):
    find, points = Landmarker("fast", channels="rgb"), fast(BGR)[0].points
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for image in (RGB, cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA), PATH):
            assert_array_equal(find(image)[0].points, points)
        assert_array_equal(Tracker(find)(RGB)[0].points, points)
        fast(cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY))
        assert np.abs(fast(RGB)[0].points - points).mean() < 3
        assert fast(np.full((200, 200, 3), (230, 170, 120), np.uint8)) == [], "a sky is no face"


def test_with_yunet_the_wrong_order_gets_a_warning(real_data):
    yunet = real_data / "yunet.onnx"
    find = Landmarker("fast", detector=yunet)
    for call in (find, Tracker(find)):
        with pytest.warns(UserWarning, match='channels="rgb"'):
            call(RGB)
    with pytest.warns(UserWarning, match='channels="bgr"'):
        Landmarker("fast", detector=yunet, channels="RGB")(BGR)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert find(BGR) and Landmarker("fast", detector=yunet, check_channels=False)(RGB)


def test_any_callable_can_be_the_detector(fast):
    seen = []
    find = Landmarker(
        "fast", detector=lambda image: seen.append(image) or [(*BOX, 0.7)], channels="rgb"
    )
    (face,) = find(PATH)
    assert_array_equal(seen[0], RGB)
    assert face.detector_score == 0.7
    assert_array_equal(face.points, fast(PATH, [BOX], refine=True)[0].points)
    assert_allclose(face.points, fast(PATH)[0].points, atol=5)
    assert Landmarker("fast", detector=lambda image: None)(PATH) == []
    with pytest.raises(ValueError, match="A detector returns a list of"):
        Landmarker("fast", detector=lambda image: [{"box": BOX}])(PATH)


def test_boxes_in_fractions_get_a_message(fast):
    with pytest.raises(ValueError, match="fractions of the image.*x by 512 and y by 600"):
        fast(BGR, [(0.3, 0.2, 0.7, 1.02)])


def test_a_batch_can_go_on_past_bad_files(fast):
    results = fast.batch([PATH, "absent.jpg", None, BGR], return_exceptions=True)
    assert [type(result) for result in results] == [list, ValueError, TypeError, list]
    assert len(results[3]) == 1 and "absent.jpg" in str(results[1])
    with pytest.raises(ValueError, match="absent.jpg"):
        fast.batch([PATH, "absent.jpg"])


def test_quality_falls_with_blur_and_is_low_for_no_face(either):
    blurred = [cv2.GaussianBlur(BGR, (0, 0), sigma) for sigma in (0.1, 8, 16)]
    sharp, soft, softer = (either(image, [BOX], refine=True)[0].quality for image in blurred)
    assert 1 >= sharp > soft > softer >= 0 and sharp > 0.8
    assert either(BGR, [(20, 400, 200, 580)])[0].quality < 0.3


def test_a_crop_has_its_margin_and_stops_at_the_edge(fast):
    (face,) = fast(BGR)
    side = (face.box[2:] - face.box[:2]).max()
    assert_allclose(face.crop(BGR, 0.1).shape[:2], 1.2 * side, atol=2)
    assert_array_equal(face.crop(PATH, 5), BGR)


def test_a_close_up_that_overflows_the_frame(either):
    (face,) = either(cv2.resize(BGR[150:310, 190:340], None, fx=4, fy=4))
    assert_allclose(face.part("right_eye").mean(axis=0), (132, 168), atol=30)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "markup"), [("fast", "wflw98"), ("open", "ibug68")])
def test_a_used_landmarker_pickles_and_works_in_a_spawned_worker(model, markup):
    find = Landmarker(model, max_faces=1, channels="rgb")
    (face,) = find(RGB, markup=markup)
    assert len(pickle.dumps(find)) < 200_000, "the weights are not copied"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (other,) = pool.apply(find, (RGB, None, markup))
    assert other.to_dict() == face.to_dict()


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.slow
def test_threads_do_not_hang_a_forked_worker():
    code = f"""
import os, signal, sys
from mmdvln import Landmarker
find = Landmarker("fast", threads=2)
points = find({PATH!r})[0].points
if os.fork() == 0:
    signal.alarm(120)
    faces = find({PATH!r}) + Landmarker("fast", threads=2)({PATH!r})
    sys.exit(0 if [(face.points == points).all() for face in faces] == [True] * 2 else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_groups_are_found(either, real_data):
    truth = detection.labelled_boxes(real_data / "groups")
    names = sorted(truth)[::8]
    counts = [
        detection.tally([f.box for f in either(real_data / "groups" / n)], truth[n]) for n in names
    ]
    found, false = np.sum(counts, axis=0)
    assert found > 0.85 * sum(truth[name][:, 4].sum() for name in names) and false <= 2


def test_dogs_are_not_faces(fast, real_data):
    for name in ("beagle", "Newfoundland", "Chesapeake_Bay_retriever"):
        assert fast(real_data / "no_people" / f"{name}.jpg") == []


@pytest.mark.parametrize(
    ("name", "facing"),
    [("left/trainset/image02598", "right"), ("right/trainset/image01671", "left")],
)
def test_a_lone_profile_is_found(either, real_data, name, facing):
    assert [face.facing for face in either(real_data / f"merl_rav/{name}.jpg")] == [facing]


@pytest.mark.parametrize("story", clips.STORIES)
def test_ids_stay_with_their_people(either, real_data, story):
    first, second = (clips.stage(sample) for sample in load(real_data / "300w", "val", 20)[:2])
    track, seen = Tracker(either), set()

    def follow(frame):
        faces = {face.id: face.points for face in track(frame)}
        seen.update(faces)
        return faces

    assert not +tracking.count_faults(follow, clips.STORIES[story](first, second))
    assert len(seen) == (1 if story == "leaving" else 2)


def test_blinks_in_a_real_clip(fast, real_data):
    track = Tracker(fast, "mtfl5")
    with VideoReader(real_data / "videos/d11.mp4") as video:
        faces = [track(frame.image, time=frame.time)[0] for frame in video]
    assert [faces[frame].blinks for frame in (100, 140, -1)] == [0, 1, 2]
    assert [faces[frame].eyes_closed for frame in (100, 150)] == [False, True]
