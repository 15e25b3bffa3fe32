"""Steadying a face's points from frame to frame without making them trail.

A filter over time alone trades jitter for lag. Here the pixels say how the head moved, the last
points are carried along with it, and only what the network disagrees by is filtered: small
differences slowly, as noise, and large ones, such as a blink, at once.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.markups.mesh import NUM_POINTS, PUPIL

_SIZE, _PADDING = 96, 1.5
_GRID = (0.32, 0.44, 0.56, 0.68)  # Where flow is measured: inside the face, clear of its outline.
_STARTS = _SIZE * np.array([(x, y) for y in _GRID for x in _GRID], np.float32)
_NOISE = 0.012  # The disagreement, as a share of the face's side, that counts as movement.
_SLOWEST = 0.12  # The share of a small disagreement that is taken up each frame.
_REACH = 0.04  # Points within about this share of the side move together.
_MOST_HEARD = 250  # Of a dense markup, every few points tell as much as all of them.


class HeadMotion:
    """Remembers how a face looks, to tell how it has moved in a later frame.

    Attributes:
        crop: The upright face and a little around it, in BGR.
    """

    def __init__(self, frame: np.ndarray, placement: Placement) -> None:
        self._matrix = geometry.crop_matrix(placement.box, _SIZE, _PADDING, placement.roll)
        self.crop = geometry.crop(frame, self._matrix, _SIZE)
        self._patch = cv2.cvtColor(self.crop, cv2.COLOR_BGR2GRAY)

    def to(self, frame: np.ndarray) -> np.ndarray | None:
        """The 2x3 similarity that takes the face to ``frame``; ``None`` if it cannot be told."""
        ends, status, _ = cv2.calcOpticalFlowPyrLK(
            self._patch, self._cut(frame), _STARTS, _STARTS.copy(), winSize=(16, 16), maxLevel=2
        )
        (found,), least = status.ravel().nonzero(), len(_STARTS) / 2
        if len(found) < least:
            return None
        motion, agreed = cv2.estimateAffinePartial2D(
            _STARTS.take(found, 0), ends.take(found, 0), ransacReprojThreshold=0.5, maxIters=50
        )
        if motion is None or np.count_nonzero(agreed) < least:
            return None
        # As complex numbers, a similarity is a factor and a shift.
        (zoom, shift), (to_frame, origin) = (
            _factor_and_shift(motion),
            _factor_and_shift(self._matrix),
        )
        if not 0.7 < abs(zoom) < 1.4:
            return None
        shift = origin * (1 - zoom) + to_frame * shift
        return np.array([(zoom.real, -zoom.imag, shift.real), (zoom.imag, zoom.real, shift.imag)])

    def _cut(self, frame: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(geometry.crop(frame, self._matrix, _SIZE), cv2.COLOR_BGR2GRAY)


def _factor_and_shift(similarity: np.ndarray) -> tuple[complex, complex]:
    (cos, _, x), (sin, _, y) = similarity.tolist()
    return complex(cos, sin), complex(x, y)


def blend(expected: np.ndarray, measured: np.ndarray, side: float, strength: float) -> np.ndarray:
    """Move (R, 2) expected points toward the measured ones; at strength 0, all the way."""
    if strength == 0:
        return measured
    heard = slice(None, None, len(measured) // _MOST_HEARD + 1)
    change = measured - expected
    scaled = ((expected - expected[0]) / (side * _REACH)).astype(np.float32)
    lengths = (scaled * scaled).sum(axis=1)
    apart = lengths[:, None] + lengths[heard] - 2 * scaled @ scaled[heard].T
    closeness = 1 / (1 + apart * apart)
    energy = closeness @ (change * change)[heard].sum(axis=1) / closeness.sum(axis=1)
    surprise = (energy / (side * _NOISE) ** 2 / strength) ** 2
    slowest = _SLOWEST / (_SLOWEST + (1 - _SLOWEST) * strength)
    gain = (slowest + surprise) / (1 + surprise)
    return expected + gain[:, None] * change


def smooth(
    expected: np.ndarray, measured: np.ndarray, side: float, strength: float, irises: list[int]
) -> np.ndarray:
    """``blend``, in which the irises may dart while all around them is still."""
    points = blend(expected, measured, side, strength)
    if irises:
        points[irises] = blend(expected[irises], measured[irises], side, strength)
    return points


def smooth_depth(before: np.ndarray, measured: np.ndarray, strength: float) -> np.ndarray:
    """The flow says nothing of depth, so it is filtered over time alone."""
    return before + (measured - before) / (1 + strength)


class SteadyMesh:
    """Smooths a tracked face's mesh, over those frames in a row in which it is asked for."""

    def __init__(self, strength: float) -> None:
        self._strength = strength
        self._last: tuple[int, np.ndarray] | None = None

    def __call__(
        self,
        measure: Callable[[], np.ndarray | None],
        frame: int,
        motion: np.ndarray | None,
        side: float,
    ) -> np.ndarray | None:
        """The (478, 3) mesh in a frame, given the head's ``motion`` since the one before."""
        last, mesh = self._last, measure()
        if mesh is None:
            return None
        if motion is not None and last is not None and last[0] == frame - 1:
            expected = geometry.transform(last[1][:, :2], motion)
            irises = list(range(PUPIL, NUM_POINTS))
            mesh[:, :2] = smooth(expected, mesh[:, :2], side, self._strength, irises)
            mesh[:, 2] = smooth_depth(last[1][:, 2], mesh[:, 2], self._strength)
        self._last = frame, mesh
        return mesh
