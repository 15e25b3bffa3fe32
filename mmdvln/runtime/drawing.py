"""Pictures of landmarks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.formats import as_bgr
from mmdvln.markups import Markup
from mmdvln.runtime.face import Face

_SHIFT = 4  # OpenCV draws between pixels from coordinates with this many fractional bits.
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_faces(image: Any, faces: Iterable[Face]) -> np.ndarray:
    """A BGR copy of an image with the faces drawn: sure points green, doubtful ones red."""
    canvas = as_bgr(image).copy()
    for face in faces:
        x0, y0, x1, y1 = face.box
        unit = max(x1 - x0, y1 - y0, 150) / 150
        _lines(canvas, face.points, face.definition, (255, 255, 255), round(unit * 0.6))
        for point, score in zip(face.points, face.scores.tolist(), strict=True):
            _dot(canvas, point, 1.3 * unit, (0, min(510 * score, 255), min(510 - 510 * score, 255)))
        if face.id is not None:
            _text(canvas, str(face.id), (x0, max(y0 - 14 * unit, 10 * unit)), 0.6 * unit)
    return canvas


def draw_markup(
    markup: Markup, points: np.ndarray, image: Any = None, size: int = 1200
) -> np.ndarray:
    """A square chart of one face's points with their numbers, over its image or on white.

    Points that are NaN are left out.
    """
    matrix = geometry.crop_matrix(geometry.tight_box(points), size, 1.2)
    if image is None:
        canvas = np.full((size, size, 3), 255, np.uint8)
    else:
        canvas = geometry.crop(as_bgr(image), matrix, size)
    points = geometry.transform(points, geometry.invert(matrix))
    _lines(canvas, points, markup, (200, 170, 140), 2)
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    for index in known:
        _dot(canvas, points[index], 4, (40, 40, 220))
    # Each number takes the spot around its point that is furthest from all else.
    angles = np.arange(12) * np.pi / 6
    around = np.column_stack([21 * np.sin(angles), -15 * np.cos(angles)])
    taken = points[known]
    for index in known:
        spots = points[index] + around
        room = np.linalg.norm((spots[:, None] - taken) / (21, 15), axis=2)
        spot = spots[np.argmin((1 / (room**4 + 1e-6)).sum(axis=1))]
        _text(canvas, str(index), spot, 0.45)
        taken = np.vstack([taken, spot])
    return canvas


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.round(points * 2**_SHIFT).astype(np.int32)


def _lines(
    canvas: np.ndarray, points: np.ndarray, markup: Markup, colour: Sequence[float], width: int
) -> None:
    for line in markup.lines:
        path = points[list(line)]
        path = _fixed(path[np.isfinite(path).all(axis=1)])
        if len(path) > 1:
            cv2.polylines(canvas, [path], False, colour, width, cv2.LINE_AA, _SHIFT)


def _dot(canvas: np.ndarray, point: np.ndarray, radius: float, colour: Sequence[float]) -> None:
    centre = _fixed(point).tolist()
    cv2.circle(canvas, centre, round(radius * 2**_SHIFT), colour, -1, cv2.LINE_AA, _SHIFT)


def _text(canvas: np.ndarray, text: str, centre: Any, scale: float) -> None:
    weight = max(round(scale * 1.5), 1)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    corner = round(centre[0] - width / 2), round(centre[1] + height / 2)
    for shade, thickness in ((255, weight + 2), (0, weight)):
        cv2.putText(canvas, text, corner, _FONT, scale, (shade,) * 3, thickness, cv2.LINE_AA)
