"""``runtime.head``: from one face's mesh to its transform, gaze and blend shapes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmdvln.markups import canonical
from mmdvln.runtime.head.blendshapes import moving_points, read_layers
from mmdvln.runtime.head.gaze import RADIUS, eye_points
from mmdvln.runtime.head.placing import Camera, anchor_weights
from mmdvln.workflows.bundle.placing import hypot
from mmdvln.workflows.bundle.tracing import Value, einsum, join, loop, op, stack

_POLAR_STEPS = 24


class Head(NamedTuple):
    """A ``Head``, with its transform in two parts."""

    rotation: Value
    position: Value
    shape: Value

    @property
    def to_camera(self) -> Value:
        return -self.position / op("Sqrt", self.position @ self.position)


def place_head(points: Value, depth: Value, image: Value, field_of_view: float) -> Head:
    """ONNX has no SVD, so the Newton-Schulz iteration finds the nearest rotation."""
    weights, model = anchor_weights(), canonical.vertices()
    height, width = (image.length(axis).to(np.float64) for axis in (0, 1))
    focal = height * Camera(1, 1, field_of_view).focal_length
    across = (points - (stack(width, height) - 1) / 2) / focal
    rays = across @ [[1, 0, 0], [0, -1, 0]] - [0, 0, 1]
    seen = rays * (1 + (depth - depth @ weights) / focal).expand(1)
    middle, centre = weights[None] @ seen, weights @ model
    moments = einsum("ki,kj->ij", seen - middle, weights[:, None] * (model - centre))
    size = op("Sqrt", moments.reshape(-1) @ moments.reshape(-1)) + 1e-30

    def improve(_: Value, guess: Value) -> tuple[bool, Value]:
        return True, 1.5 * guess - 0.5 * einsum("ik,jk->ij", guess, guess) @ guess

    (rotation,) = loop(improve, [moments / size], _POLAR_STEPS)
    spread = weights @ np.square(model - centre).sum(axis=1)
    scale = op("Max", rotation.reshape(-1) @ moments.reshape(-1) / spread, 1e-12)
    position = middle.reshape(-1) / scale - rotation @ centre
    return Head(rotation, position, (seen - middle) / scale @ rotation + centre)


def transform(head: Head) -> Value:
    return join(op("Concat", head.rotation, head.position.expand(1), axis=1), [[0, 0, 0, 1]])


def gaze(head: Head) -> Value:
    irises, corners, offsets = eye_points()
    to_camera = head.to_camera
    turns = einsum("ki,ji->kj", (irises - corners) @ head.shape - offsets, head.rotation) / RADIUS
    turns -= (turns @ to_camera).expand(1) * to_camera
    nearer = head.rotation.take(0, 1) @ to_camera
    across = stack(1 - nearer, 1 + nearer) @ turns / 2
    direction = across + to_camera * op("Sqrt", op("Max", 1 - across @ across, 0))
    x, y, z = (direction.take(axis) for axis in range(3))
    level = hypot(x, z)
    halves = stack(x / op("Max", level + z, 1e-12), y / (hypot(level, y) + level))
    return op("Atan", halves.to(np.float32)) * (360 / math.pi)


def blendshapes(head: Head) -> Value:
    offsets = (head.shape - canonical.vertices()).take(moving_points()).reshape(-1)
    values = join(offsets, -head.to_camera @ head.rotation).to(np.float32)
    *hidden, (weight, bias) = read_layers()
    for own_weight, own_bias in hidden:
        values = op("Relu", values @ own_weight.T + own_bias)
    return op("Sigmoid", values @ weight.T + bias)


MEASURES: dict[str, tuple[Callable[[Head], Value], tuple[int, ...]]] = {
    "blendshapes": (blendshapes, (len(canonical.BLENDSHAPES),)),
    "transform": (transform, (4, 4)),
    "gaze": (gaze, (2,)),
}
"""Each output's function, and its shape for one face."""
