import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmdvln import geometry
from mmdvln.workflows.bundle import pixels
from mmdvln.workflows.bundle.tracing import trace
from tests.strategies import seeded

NOISE = np.random.default_rng(0).integers(0, 256, (301, 403, 3), np.uint8)
SMOOTH = cv2.resize(NOISE[:30, :40], (403, 301))


def compiled(function, shape):
    inputs = {"image": (np.uint8, ["H", "W", 3]), "numbers": (np.float64, shape)}
    model = trace(lambda image, numbers: {"out": (function(image, numbers), None)}, inputs)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda image, x: session.run(None, {"image": image, "numbers": np.array(x, float)})[0]


def test_halving_is_opencvs():
    halved = compiled(lambda image, _: pixels.halved(image), [])(NOISE, 0)
    expected = cv2.resize(NOISE[:300, :402], (201, 150), interpolation=cv2.INTER_AREA)
    np.testing.assert_array_equal(halved, expected)


RESIZED = compiled(lambda image, size: pixels.resized(image, size.take(1), size.take(0)), [2])


@seeded
@given(st.tuples(st.integers(202, 800), st.integers(151, 600)))
def test_resizing_is_opencvs(size):
    expected = cv2.resize(NOISE, size, interpolation=cv2.INTER_LINEAR_EXACT)
    np.testing.assert_array_equal(RESIZED(NOISE, size), expected)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    "place",
    [(200, 150, 20, 10), (90.3, 40.7, 111, -50), (380, 290, 333, 170), (-900, 50, 200, 0)]
    + [(200, 150, 30000, 20)],
)
def test_a_crop_is_the_runtimes(place, plain):
    matrix = geometry.crop_matrix(geometry.Placement(*place).box, (40, 56), 1.25, place[3])
    if plain:
        expected = cv2.warpAffine(SMOOTH, matrix, (40, 56), flags=cv2.WARP_INVERSE_MAP | 1)
    else:
        expected = geometry.crop(SMOOTH, matrix, (40, 56))
    cut = compiled(lambda image, matrix: pixels.crop(image, matrix, (40, 56), plain), [2, 3])
    assert np.abs(cut(SMOOTH, matrix).transpose(1, 2, 0) - expected).mean() < 0.2
