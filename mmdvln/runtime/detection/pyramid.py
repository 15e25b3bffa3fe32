"""Running a detector's network over an image's scales and tiles, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.geometry import Placement

SMALLEST_VIEW = 4
"""An image that would be narrower than this is not scanned."""

WHOLE_FACE = 72
"""A view that is no wider than this holds no face that is too large for the network."""

LEVEL_STEP = 2
"""A hard face is found far more often at 60 px than at 30, so a step of 4 loses some."""

_TILE, _OVERLAP = 896, 160  # A face too large for the overlap is found on the next level.


class Detection(NamedTuple):
    """A detector's score, and its estimate of the landmark network's placement."""

    score: float
    placement: Placement


Network = Callable[[np.ndarray], Iterable[Detection]]
"""From an 8-bit colour view to the candidates in it."""


def scan(network: Network, image: np.ndarray, scale: float) -> Iterator[Detection]:
    """The candidates at a scale and at each coarser level. A face may give several."""
    step = 1  # How many of the first image's pixels each of this one's spans.
    while (shorter := min(image.shape[:2]) * scale) >= SMALLEST_VIEW:
        # Halving is many times faster than averaging by another factor.
        while scale <= 0.5:
            image, scale, step = _halved(image), 2 * scale, 2 * step
        tile, overlap = round(_TILE / scale), round(_OVERLAP / scale)
        height, width = image.shape[:2]
        for top, bottom in _spans(height, tile, overlap):
            for left, right in _spans(width, tile, overlap):
                size = round((right - left) * scale), round((bottom - top) * scale)
                part = image[top:bottom, left:right]
                view = cv2.resize(part, size, interpolation=cv2.INTER_LINEAR_EXACT)
                across, down = (right - left) / size[0], (bottom - top) / size[1]
                seams = left > 0, top > 0, right < width, bottom < height
                for score, place in network(view):
                    if not _cut(place, view, seams):
                        x = (left + (place.x + 0.5) * across) * step - 0.5
                        y = (top + (place.y + 0.5) * down) * step - 0.5
                        side = place.side * step / scale
                        yield Detection(score, Placement(x, y, side, place.roll))
        if shorter <= WHOLE_FACE:
            return
        scale /= LEVEL_STEP


def _cut(place: Placement, tile: np.ndarray, seams: tuple[bool, ...]) -> bool:
    """Whether a head reaches a left, top, right or bottom edge past which the image goes on."""
    gaps = place.x, place.y, tile.shape[1] - place.x, tile.shape[0] - place.y
    return any(seam and gap < 0.7 * place.side for seam, gap in zip(seams, gaps, strict=True))


def _spans(length: int, tile: int, overlap: int) -> list[tuple[int, int]]:
    """The fewest equal spans of at most ``tile`` that cover a length and overlap."""
    if length <= tile:
        return [(0, length)]
    count = math.ceil((length - overlap) / (tile - overlap))
    stride = (length - overlap) / count
    return [(round(i * stride), round((i + 1) * stride) + overlap) for i in range(count)]


def _halved(image: np.ndarray) -> np.ndarray:
    """It drops an odd last pixel."""
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * rows, : 2 * columns]
    return cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
