"""Running a detector's network over an image's scales and tiles, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.geometry import Placement

TILE = 640
"""The longest side of what a network is shown."""

_OVERLAP = 160  # A face too large for the overlap is found on the next level.
_LEVEL_STEP = 4


class Detection(NamedTuple):
    """A detector's score, and its estimate of the landmark network's placement."""

    score: float
    placement: Placement


Network = Callable[[np.ndarray], Iterable[Detection]]
"""From an 8-bit colour view to the candidates in it."""


def scan(network: Network, image: np.ndarray, scale: float) -> Iterator[Detection]:
    """The candidates at a scale and at each coarser level. A face may give several."""
    height, width = image.shape[:2]
    while True:
        tile, overlap = round(TILE / scale), round(_OVERLAP / scale)
        for top, bottom in _spans(height, tile, overlap):
            for left, right in _spans(width, tile, overlap):
                view, step = resized(image[top:bottom, left:right], scale)
                seams = left > 0, top > 0, right < width, bottom < height
                for score, place in network(view):
                    if not _cut(place, view, seams):
                        x, y = (place.x + 0.5) * step[0] - 0.5, (place.y + 0.5) * step[1] - 0.5
                        side = place.side / scale
                        yield Detection(score, Placement(left + x, top + y, side, place.roll))
        if max(height, width) * scale <= TILE / 2:
            return
        scale /= _LEVEL_STEP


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


def resized(image: np.ndarray, scale: float) -> tuple[np.ndarray, tuple[float, float]]:
    """The image at a scale, and how many of its pixels each new one spans across and down."""
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    step = [width / size[0], height / size[1]]
    # Halving is many times faster than averaging by another factor. It drops an odd last pixel.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        step[0] *= 2 * columns / image.shape[1]
        step[1] *= 2 * rows / image.shape[0]
        even = image[: 2 * rows, : 2 * columns]
        image = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), (step[0], step[1])
