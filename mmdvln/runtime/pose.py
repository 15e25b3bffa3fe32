"""Head pose, from a rigid 3D shape seen by a scaled orthographic camera.

Axes: x to the image's right, y down, z away from the camera. docs/runtime.md has the two orders
in which the angles can apply.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

# The points of a 68-point markup that pose and box refinement read: jaw, brows, nose, eyes, mouth.
ANCHORS = (
    *range(0, 17, 2),
    *(17, 19, 21, 22, 24, 26),
    *(27, 30, 31, 33, 35),
    *(36, 39, 42, 45),
    *(48, 51, 54, 57),
)
ANCHOR_FIVE = ((36, 39), (42, 45), (30,), (48,), (54,))


class Pose(NamedTuple):
    """A head's orientation in degrees; all three are 0 when it looks into the camera.

    Attributes:
        yaw: Positive when the nose points to the image's right.
        pitch: Positive when the nose points up.
        roll: Positive when the head is tilted clockwise on screen.
    """

    yaw: float
    pitch: float
    roll: float

    @classmethod
    def from_rotation(cls, rotation: np.ndarray) -> Pose:
        """A 3x3 ``rotation`` as yaw, then pitch, then roll. Image rotation changes only roll."""
        (_, ax, _), (_, ay, _), (zx, zy, zz) = rotation.tolist()
        return cls(
            math.degrees(math.atan2(zx, zz)),
            math.degrees(math.atan2(-zy, math.hypot(zx, zz))),
            math.degrees(math.atan2(-ax, ay)),
        )

    @classmethod
    def as_measured(cls, rotation: np.ndarray) -> Pose:
        """A 3x3 rotation as roll, then yaw, then pitch: the order of AFLW2000 and 300W-LP."""
        (xx, xy, xz), (_, _, yz), (_, _, zz) = rotation.tolist()
        return cls(
            math.degrees(math.atan2(-xz, math.hypot(yz, zz))),
            math.degrees(math.atan2(yz, zz)),
            math.degrees(math.atan2(-xy, xx)),
        )


def fit_camera(
    shape: np.ndarray, points: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """The weighted least-squares view of a (K, 3) shape that gives (K, 2) points.

    Returns:
        ``rotation``, ``scale`` and ``shift``, where points are about
        ``scale * shape @ rotation[:2].T + shift``.
    """
    weights = weights / weights.sum()
    centre, middle = weights @ shape, weights @ points
    root = np.sqrt(weights)[:, None]
    source, target = (shape - centre) * root, (points - middle) * root

    # The nearest rotation to the best affine camera starts Gauss-Newton.
    affine = np.linalg.lstsq(source, target, rcond=None)[0].T
    left, lengths, right = np.linalg.svd(affine, full_matrices=False)
    top = left @ right
    rotation, scale = np.vstack([top, np.cross(top[0], top[1])]), float(lengths.mean())
    if scale > 1e-9:
        for _ in range(3):
            x, y, z = rotation @ source.T
            zero = np.zeros_like(x)
            jacobian = np.array([[zero, -z], [z, zero], [-y, x], [x, y]]).reshape(4, -1).T
            residual = (target.T / scale - (x, y)).ravel()
            step = np.linalg.lstsq(jacobian, residual, rcond=None)[0]
            rotation = cv2.Rodrigues(step[:3])[0] @ rotation
            scale *= math.exp(min(step[3], 1.0))
    return rotation, scale, middle - scale * rotation[:2] @ centre
