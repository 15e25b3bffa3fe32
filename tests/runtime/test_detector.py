import mmap
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln.runtime import yunet
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.query import Placement
from tests.runtime import dots


def photo(*faces, width=2000, height=1500):
    image = np.zeros((height, width, 3), np.uint8)
    for x, y, side in faces:
        cv2.circle(image, (x, y), side // 2, (30, 30, 30), -1)
    return image


def check(found, faces):
    assert len(found) == len(faces)
    for (_, place), (x, y, side) in zip(found, faces, strict=True):
        assert_allclose(place[:3], (x, y, side), atol=0.2 * side)


def test_min_face_finds_small_faces_once_wherever_tiles_meet(discs):
    small = [(x, 150 + x // 20, 30) for x in range(40, 2000, 70)]
    image = photo((1000, 950, 1000), (200, 600, 200), *small)
    check(Detector()(image, thorough=False), [(1000, 950, 1000), (200, 600, 200)])
    found = Detector(min_face=26)(image)
    check(found[:2], [(1000, 950, 1000), (200, 600, 200)])
    check(sorted(found[2:], key=lambda face: face.placement.x), small)


def test_a_small_face_beside_a_large_one_is_found(discs):
    large, modest, small, tiny = (400, 240, 200), (400, 240, 90), (100, 100, 48), (100, 300, 26)
    size = {"width": 640, "height": 480}
    check(Detector()(photo(large, small, **size)), [large, small])
    check(Detector()(photo(large, tiny, **size)), [large])
    check(Detector()(photo(large, small, tiny, **size)), [large, small, tiny])
    check(Detector()(photo(large, small, **size), thorough=False), [large])
    check(Detector()(photo(modest, small, **size), thorough=False), [modest, small])
    assert Detector()(photo(small, **size), thorough=False) == []


def test_one_face_takes_one_glance_unless_it_is_small():
    detector, shapes = Detector(max_faces=1), []
    detector.yunet = lambda image: shapes.append(image.shape[1]) or dots.find_discs(image)
    for face, looks in (((400, 240, 90), [160]), ((100, 100, 48), [160, 320])):
        shapes.clear()
        check(detector(photo(face, width=640, height=480)), [face])
        assert shapes == looks


@pytest.mark.parametrize(("close_by", "found"), [(0.8, [0.8]), (0.5, [])])
def test_a_weak_detection_is_looked_at_from_close_by(close_by, found):
    def weak(image):
        rows = dots.find_discs(image)
        rows[:, 0] = close_by if image.shape[:2] == (64, 64) else 0.4
        return rows

    detector = Detector()
    detector.yunet = weak
    assert [face.score for face in detector(dots.scene((90, 150, 100)))] == found


def test_the_network_never_sees_more_than_a_tile():
    detector, shapes = Detector(min_face=12), []
    detector.yunet = lambda image: shapes.append(image.shape[:2]) or np.empty((0, 15))
    assert detector(photo(width=1500, height=700)) == []
    assert 500 < np.max(shapes) <= 642


def test_options(discs):
    faces = [(1500, 700, 400), (400, 400, 300), (900, 1200, 100)]
    image = photo(*faces)
    check(Detector()(image), faces)
    check(Detector(max_faces=1)(image), faces[:1])
    check(Detector(min_face=200)(image), faces[:2])
    assert Detector(threshold=0.95)(image) == []


@pytest.mark.parametrize("roll", [90, -90])
def test_faces_on_their_side_get_a_second_look(roll):
    def upright_only(image):
        red, green = (np.argwhere(image[..., channel] > 100).mean(axis=0) for channel in (2, 1))
        return dots.find_discs(image)[: int(green[1] - red[1] > 10)]

    detector, image = Detector(), dots.scene((90, 150, 100, roll))
    detector.yunet = upright_only
    assert detector(image, thorough=False) == []
    check(detector(image), [(90, 150, 100)])
    assert detector(image)[0].placement.roll == roll


def test_confirm(discs):
    image = dots.scene((90, 150, 100))
    assert Detector().confirm(image, Placement(90, 150, 100, 40)) == 0.9
    assert Detector().confirm(image, Placement(250, 60, 100)) == 0


@pytest.mark.parametrize(
    "option", [{"threshold": 60}, {"threshold": np.nan}, {"min_face": 0.1}, {"max_faces": 0}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Detector(**option)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_bad_detector_files(tmp_path, content):
    with pytest.raises(FileNotFoundError, match="y.onnx"):
        Detector(tmp_path / "y.onnx")
    (tmp_path / "y.onnx").write_bytes(content)
    with pytest.raises(ValueError, match="y.onnx: not a YuNet"):
        Detector(tmp_path / "y.onnx")(dots.scene())


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (33, 33)])
def test_tiny_images_have_no_faces(shape):
    pytest.importorskip("yuface")
    assert Detector()(np.full((*shape, 3), 128, np.uint8)) == []


def test_the_library_gives_what_yufaces_own_call_gives_in_any_thread(real_data):
    yuface = pytest.importorskip("yuface").yuface
    paths = sorted((real_data / "photos").glob("*.jpg"))[:12]
    images = [cv2.resize(cv2.imread(str(path)), (75, 90)) for path in paths]
    images.append(np.vstack([np.hstack(images[:3]), np.hstack(images[3:6])])[:, 1:])
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(yunet.open_yunet(None, 1), images))
    assert len(found[-1]) > 3
    for image, rows in zip(images, found, strict=True):
        own = yuface.detect(np.ascontiguousarray(image)).reshape(-1, 16)
        assert_allclose(rows, np.column_stack([own[:, 0] / 100, own[:, 1:15] + 0.5]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_detecting_does_not_leak():
    def address_space():
        return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE

    pytest.importorskip("yuface")
    detect, image = yunet.open_yunet(None, 1), np.zeros((32, 32, 3), np.uint8)
    before = address_space()
    for _ in range(1500):
        detect(image)
    assert address_space() - before < 10e6
