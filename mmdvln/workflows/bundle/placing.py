"""Placements, and the matrices of their crops."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mmdvln.geometry import Placement
from mmdvln.runtime.detection.detector import SAME_CENTRE, SAME_SIDE
from mmdvln.runtime.query import Query
from mmdvln.workflows.bundle.tracing import Value, op, stack


class Place(NamedTuple):
    """A ``Placement``, or a vector of them, with its roll as a cosine and a sine."""

    x: Value
    y: Value
    side: Value
    cos: Value
    sin: Value

    @classmethod
    def of(cls, table: Value) -> Place:
        """From the first five columns of a table, or entries of a row."""
        return cls(*(table.take(column, -1) for column in range(5)))

    @classmethod
    def rolled(cls, x: Value, y: Value, side: Value, degrees: Value) -> Place:
        """From a ``Placement``'s fields. ONNX Runtime has a sine in double precision, no cosine."""
        angle = degrees * (math.pi / 180)
        return cls(x, y, side, op("Sin", angle + math.pi / 2), op("Sin", angle))

    @property
    def degrees(self) -> Value:
        """The roll, in single precision."""
        half = op("Atan", (self.sin / op("Max", 1 + self.cos, 1e-12)).to(np.float32))
        return op("Where", self.cos > -1 + 1e-12, half * (360 / math.pi), 180)

    def distance(self, other: Place) -> Value:
        return hypot(self.x - other.x, self.y - other.y)

    def near(self, other: Place, share: float, degrees: float | None = None) -> Value:
        """``Placement.near``."""
        near = self.distance(other) <= share * self.side
        near &= abs(self.side - other.side) <= 2 * share * op("Min", self.side, other.side)
        if degrees is None:
            return near
        turn = self.cos * other.cos + self.sin * other.sin
        return near & (turn >= math.cos(math.radians(degrees)))

    def same_face(self, other: Place) -> Value:
        """``detector.same_face``."""
        small, large = (op(kind, self.side, other.side) for kind in ("Min", "Max"))
        return (self.distance(other) < SAME_CENTRE * large) & (large < SAME_SIDE * small)

    def matrix(self, unit: np.ndarray) -> Value:
        """The crop's 2x3 matrix, from the one that the crop of ``UNIT`` has."""
        turn = stack(self.cos, -self.sin, self.sin, self.cos).reshape(2, 2) * self.side
        return turn @ unit + stack(self.x, self.y).expand(1) * [0, 0, 1]


UNIT = Placement(0, 0, 1)


def hypot(x: Value, y: Value) -> Value:
    return op("Sqrt", x * x + y * y)


def placement(query: Query, points: Value) -> Place:
    """``Query.placement``."""
    across, down = query.cropper.shares
    if query.guided:
        weights = query.roll_weights
        turn = np.kron(weights.real, np.eye(2)) + np.kron(weights.imag, [[0, -1], [1, 0]])
        x, y = ((turn @ points.reshape(-1)).take(axis) for axis in (0, 1))
        length = op("Max", hypot(x, y), 1e-12)
        cos, sin = x / length, y / length
    else:
        sin = 0 * points.reshape(-1).take(0)
        cos = sin + 1
    upright = points.take(query.framing) @ stack(cos, -sin, sin, cos).reshape(2, 2)
    low, high = (upright.reduce(kind, 0) for kind in ("Min", "Max"))
    centre, sides = (low + high) / 2, high - low
    if fit := query.framing_fit:
        longer = sides.reduce("Max", 0)
        centre, sides = centre + longer * list(fit[:2]), longer * fit[2]
    u, v = centre.take(0), centre.take(1)
    side = op("Max", (sides * [across, down]).reduce("Max", 0), 1)
    return Place(cos * u - sin * v, sin * u + cos * v, side, cos, sin)
