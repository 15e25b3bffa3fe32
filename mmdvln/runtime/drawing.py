"""Pictures of landmarks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from mmdvln import geometry
from mmdvln.markups import Markup
from mmdvln.media import as_bgr
from mmdvln.media.drawing import WHITE, draw_points, draw_text
from mmdvln.runtime.face import Face


def draw_faces(image: Any, faces: Iterable[Face]) -> np.ndarray:
    """A BGR copy of ``image`` with ``faces`` drawn: high scores green, low ones red."""
    canvas = as_bgr(image).copy()
    for face in faces:
        x0, y0, x1, y1 = face.box
        unit = max(x1 - x0, y1 - y0, 150) / 150
        red_to_green = 510 * np.column_stack([0 * face.scores, face.scores, 1 - face.scores])
        colours = red_to_green.clip(0, 255)
        draw_points(canvas, face.points, face.definition.lines, colours, 1.3 * unit, WHITE)
        if face.id is not None:
            draw_text(canvas, str(face.id), (x0, max(y0 - 14 * unit, 10 * unit)), 0.6 * unit)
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
    draw_points(canvas, points, markup.lines, (40, 40, 220), 4, (200, 170, 140))
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    # Each number takes the spot around its point that is furthest from all else.
    angles = np.arange(12) * np.pi / 6
    around = np.column_stack([21 * np.sin(angles), -15 * np.cos(angles)])
    taken = points[known]
    for index in known:
        spots = points[index] + around
        near = taken[(abs(taken - points[index]) < 60).all(axis=1)]
        room = np.linalg.norm((spots[:, None] - near) / (21, 15), axis=2)
        spot = spots[np.argmin((1 / (room**4 + 1e-6)).sum(axis=1))]
        draw_text(canvas, str(index), spot, 0.45)
        taken = np.vstack([taken, spot])
    return canvas
