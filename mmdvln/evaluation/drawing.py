"""Draw one face's points, which may be missing or far outside the picture."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

_SHIFT = 4  # OpenCV draws between pixels from coordinates with this many fractional bits.
_FAR = 1 << 15


def draw_points(
    canvas: np.ndarray,
    points: np.ndarray,
    lines: Sequence[Sequence[int]],
    colour: tuple[int, int, int],
    radius: float,
) -> None:
    """Draw ``(K, 2)`` points and polylines in place. A NaN point and its links are left out."""
    shown = (np.abs(points) < _FAR).all(axis=1)
    fixed = np.round(np.where(shown[:, None], points, 0) * 2**_SHIFT).astype(int).tolist()
    width = max(round(radius / 2), 1)
    for start, end in (link for line in lines for link in pairwise(line)):
        if shown[start] and shown[end]:
            cv2.line(canvas, fixed[start], fixed[end], colour, width, cv2.LINE_AA, _SHIFT)
    for index in np.flatnonzero(shown):
        cv2.circle(canvas, fixed[index], round(radius * 2**_SHIFT), colour, -1, cv2.LINE_AA, _SHIFT)
