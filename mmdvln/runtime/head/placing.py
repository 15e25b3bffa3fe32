"""The canonical face's place before a perspective camera. Axes are as in ``markups.canonical``."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mmdvln.markups import canonical, mesh

FIELD_OF_VIEW = 63.0
"""The default, in degrees from the image's top to its bottom. It is MediaPipe's too."""

# The points that a pair of glasses rests on or frames count this many times the skull's others.
_NEAR_EYES, _EMPHASIS = (33, 133, 168), 3.0


class Camera(NamedTuple):
    """A pinhole camera whose axis goes through the middle of the image."""

    width: int
    height: int
    field_of_view: float = FIELD_OF_VIEW

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.height / 2 / math.tan(math.radians(self.field_of_view) / 2)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels of (K, 3) points in the camera's frame."""
        return self._centre + points[:, :2] / points[:, 2:] * (-1, 1) * self.focal_length

    def unproject(self, points: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """(K, 3) from pixels and their depth, if a depth of 0 is at a distance of 1."""
        rays = np.column_stack([(points - self._centre) / self.focal_length, np.ones(len(points))])
        return rays * (1, -1, -1) * (1 + depth[:, None] / self.focal_length)

    @property
    def _centre(self) -> np.ndarray:
        return np.array([self.width - 1, self.height - 1]) / 2


class Head(NamedTuple):
    """A face's ``transform``, and its own (478, 3) ``shape`` in the canonical face's frame."""

    transform: np.ndarray
    shape: np.ndarray


@cache
def anchor_weights() -> np.ndarray:
    """(478,), summing to 1: each point's say in the transform. No expression moves those."""
    weights = np.zeros(mesh.NUM_POINTS)
    weights[list(mesh.rigid_points())] = 1
    weights[[*_NEAR_EYES, *mesh.mirrored(_NEAR_EYES)]] = _EMPHASIS
    return weights / weights.sum()


def place_head(points: np.ndarray, camera: Camera) -> Head:
    """Align the canonical face with (478, 3) pixels and depths, by weighted Procrustes analysis."""
    weights, model = anchor_weights(), canonical.vertices()
    seen = camera.unproject(points[:, :2], points[:, 2] - weights @ points[:, 2])
    middle, centre = weights @ seen, weights @ model
    left, strengths, right = np.linalg.svd(((seen - middle).T * weights) @ (model - centre))
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    rotation = (left * signs) @ right
    scale = max(strengths @ signs / (weights @ np.square(model - centre).sum(axis=1)), 1e-12)
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation, middle / scale - rotation @ centre
    return Head(transform, (seen - middle) / scale @ rotation + centre)
