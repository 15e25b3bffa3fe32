"""The detector's candidates, as a table: each row is a ``Place`` and then its score."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from mmdvln.geometry import crop_matrix
from mmdvln.runtime.detection import detector, pyramid
from mmdvln.runtime.detection.network import MULTIPLE
from mmdvln.workflows.bundle import pixels
from mmdvln.workflows.bundle.placing import UNIT, Place
from mmdvln.workflows.bundle.tracing import Value, call, constant, descending, join, loop, op, stack

SIDE, SCORE = 2, 5
"""Columns of the table."""


@dataclass(frozen=True)
class Scanner:
    """Runs the detector's ``network``. ``to_bgr`` picks an image's channels in that order."""

    network: onnx.ModelProto
    to_bgr: Sequence[int]

    def search(self, image: Value, least: float, min_face: float | None) -> Value:
        """``Detector.__call__``, without tiles."""
        found = self._scan(image, _scale(image, min_face))
        smallest = detector.ROUGHNESS * (min_face or 0)
        found = found.keep((found.take(SCORE, 1) >= least) & (found.take(SIDE, 1) >= smallest))
        found = found.take(descending(found.take(SCORE, 1)))

        def keep_if_new(index: Value, kept: Value) -> Sequence[Any]:
            row = found.take(index)
            return True, appended(kept, row, ~Place.of(row).same_face(Place.of(kept)).any())

        (kept,) = loop(keep_if_new, [no_rows()], found.length())
        return largest_first(kept)

    def follow(self, image: Value, placements: Value) -> Value:
        """``Detector.confirm`` for each of (N, 4) placements."""
        size = detector.CLOSE_SIZE
        unit = crop_matrix(UNIT.box, size, detector.CLOSE_PADDING)
        middle = (size - 1) / 2, (size - 1) / 2, size / detector.CLOSE_PADDING, 1, 0

        def confirm(index: Value, rows: Value) -> Sequence[Any]:
            place = Place.rolled(*(placements.take(index).take(i) for i in range(4)))
            view = pixels.crop(image, place.matrix(unit), (size, size))
            found, scores = self._detect(view.to(np.uint8).transpose(1, 2, 0))
            here = scores.keep(found.same_face(Place.of(constant(middle))))
            return True, join(rows, stack(*place, join(here, [0]).reduce("Max", 0)).expand(0))

        return loop(confirm, [no_rows()], placements.length())[0]

    def _scan(self, image: Value, scale: Value) -> Value:
        """``pyramid.scan``."""

        def halve(_: Value, image: Value, scale: Value, step: Value) -> Sequence[Any]:
            return scale <= 0.25, pixels.halved(image), 2 * scale, 2 * step

        def level(_: Value, image: Value, scale: Value, step: Value, rows: Value) -> Sequence[Any]:
            go_on = op("Min", *_sides(image)) * scale > pyramid.WHOLE_FACE
            image, scale, step = loop(halve, [image, scale, step], most, scale <= 0.5)
            height, width = _sides(image)
            down, across = op("Round", height * scale), op("Round", width * scale)
            view = pixels.padded(pixels.resized(image, down, across), MULTIPLE)
            found, scores = self._detect(view)
            x = (found.x + 0.5) * (width / across) * step - 0.5
            y = (found.y + 0.5) * (height / down) * step - 0.5
            found = found._replace(x=x, y=y, side=found.side * step / scale)
            return go_on, image, scale / pyramid.LEVEL_STEP, step, join(rows, stack(*found, scores))

        most, start = pixels.MOST_HALVINGS, [image, scale, constant(1), no_rows()]
        return loop(level, start, most, op("Min", *_sides(image)) * scale >= pyramid.SMALLEST_VIEW)[
            3
        ]

    def _detect(self, view: Value) -> tuple[Place, Value]:
        if list(self.to_bgr) != [0, 1, 2]:
            swap = np.eye(3)[:, self.to_bgr]
            view = op("MatMulInteger", view, swap, dtype=np.int32).to(np.uint8)
        rows = call(self.network, view=view.expand(0))["candidates"].to(np.float64)
        scores, *placements = (rows.take(column, 1) for column in range(5))
        return Place.rolled(*placements), scores


def no_rows(columns: int = SCORE + 1) -> Value:
    return constant(np.zeros((0, columns)))


def appended(table: Value, row: Value, wanted: Value) -> Value:
    """A table, with one more row if that is wanted."""
    return join(table, row.expand(0).keep(wanted))


def largest_first(table: Value) -> Value:
    return table.take(descending(table.take(SIDE, 1)))


def _sides(image: Value) -> list[Value]:
    return [image.length(axis).to(np.float64) for axis in (0, 1)]


def _scale(image: Value, min_face: float | None) -> Value:
    """``Detector._scale``."""
    if min_face is not None:
        return constant(detector.RELIABLE_SIDE / min_face)
    longer = op("Max", *_sides(image), 1)
    scanned = op("Max", 2 * (longer - detector.SHRINK), detector.SHORTEST_SCAN)
    return op("Min", op("Min", scanned, detector.LONGEST_SCAN) / longer, detector.MOST_ZOOM)
