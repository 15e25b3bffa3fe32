"""Where the eyes look: along the line from each eyeball's centre through its pupil."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mmdvln.markups import canonical, mesh
from mmdvln.runtime.head.placing import Head

RADIUS = 1.05
"""From the centre about which an eye turns to its pupil, in centimetres."""


class Gaze(NamedTuple):
    """The direction of the gaze in degrees. Both are 0 along the camera's axis, toward it.

    Attributes:
        yaw: Positive toward the image's right.
        pitch: Positive upward.
    """

    yaw: float
    pitch: float

    @classmethod
    def along(cls, direction: np.ndarray) -> Gaze:
        x, y, z = direction.tolist()
        return cls(math.degrees(math.atan2(x, z)), math.degrees(math.atan2(y, math.hypot(x, z))))


@cache
def eye_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the right eye and the left: (2, 478) weights of its iris's middle and of its corners',
    and (2, 3) offsets from the latter to the eyeball's centre."""
    irises, corners = np.zeros((2, 2, mesh.NUM_POINTS))
    for table, points in ((irises, (mesh.PUPIL, *mesh.IRIS)), (corners, mesh.UPPER_LID[::8])):
        table[0, list(points)] = table[1, list(mesh.mirrored(points))] = 1 / len(points)
    # The canonical face looks straight ahead.
    return irises, corners, (irises - corners) @ canonical.vertices() - (0, 0, RADIUS)


def gaze_of(head: Head) -> Gaze:
    """The mean of both eyes' directions, in which a turned head's far eye counts for less."""
    irises, corners, offsets = eye_points()
    rotation, position = head.transform[:3, :3], head.transform[:3, 3]
    to_camera = -position / np.linalg.norm(position)
    turns = ((irises - corners) @ head.shape - offsets) @ rotation.T / RADIUS
    # A pupil's depth is a guess. It lies where the line of sight to it meets the eyeball.
    turns -= np.outer(turns @ to_camera, to_camera)
    nearer = float(np.clip(rotation[:, 0] @ to_camera, -1, 1))
    across = np.array([1 - nearer, 1 + nearer]) @ turns / 2
    return Gaze.along(across + to_camera * math.sqrt(max(1 - across @ across, 0)))
