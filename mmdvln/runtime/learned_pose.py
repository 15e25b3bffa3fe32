"""Head pose by kernel regression from the ``ANCHORS`` of a 68-point markup."""

from __future__ import annotations

import numpy as np

from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.pose import ANCHORS

_TOP = [ANCHORS.index(point) for point in (27, 36, 39, 42, 45)]
_BOTTOM = [ANCHORS.index(point) for point in (8, 48, 51, 54, 57)]
_GAMMA = 0.28
# A ridge holds a feature back the less, the larger it is.
_CONSTANT, _LINEAR = 10.0, 0.3


def upright(anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A face's shape without its place, size and tilt, as a vector; and that tilt, as a 3x3."""
    plane = anchors @ (1, 1j)
    plane -= plane.mean()
    angle = np.angle(plane[_BOTTOM].sum() - plane[_TOP].sum()) - np.pi / 2
    cos, sin = np.cos(angle), np.sin(angle)
    plane /= complex(cos, sin) * max(np.sqrt(np.mean(abs(plane) ** 2)), 1e-12)
    tilt = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return np.concatenate([plane.real, plane.imag]), tilt


def features(shape: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A constant, an upright shape, and its likeness to each of some others."""
    likeness = np.exp(-_GAMMA * ((shape - centres) ** 2).sum(axis=1))
    return np.concatenate([[_CONSTANT], _LINEAR * shape, likeness])


def learned_rotation(anchors: np.ndarray) -> np.ndarray:
    """The head's 3x3 rotation."""
    shape, tilt = upright(anchors)
    matrix = features(shape, fitted("pose_centres")) @ fitted("pose_map")
    left, _, right = np.linalg.svd(matrix.reshape(3, 3))
    left[:, 2] *= np.linalg.det(left @ right)  # The nearest rotation, and never a reflection.
    return tilt @ left @ right
