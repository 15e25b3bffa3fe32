"""The report's pictures, as markup that needs no other file."""

from __future__ import annotations

import base64

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.labels import LabelledFace
from mmdvln.media import read_image
from mmdvln.media.drawing import GREEN, RED, draw_points

TILE = 224
_BINS, _WIDTH, _HEIGHT = 30, 240, 56


def face_picture(face: LabelledFace, expected: np.ndarray | None) -> str:
    """A JPEG's data address: labels red, the model's points green, and the worst misses joined."""
    both = face.points if expected is None else np.concatenate([face.points, expected])
    matrix = geometry.crop_matrix(geometry.tight_box(both), TILE, 1.35)
    tile = geometry.crop(read_image(face.image), matrix, TILE)
    points = geometry.transform(both, geometry.invert(matrix))
    count = len(face.points)
    if expected is not None:
        misses = np.nan_to_num(np.linalg.norm(points[:count] - points[count:], axis=1))
        worst = [(int(i), int(i) + count) for i in np.argsort(-misses)[:4]]
        draw_points(tile, points, worst, (0, 255, 255), 0.5)
        draw_points(tile, points[count:], (), GREEN, 1.3)
    draw_points(tile, points[:count], (), RED, 1.3)
    encoded = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"


def histogram(values: np.ndarray, ticks: dict[float, str]) -> str:
    """An SVG from the first tick to the last. Values beyond them fall in the end bars."""
    low, high = min(ticks), max(ticks)
    counts = np.histogram(values[np.isfinite(values)].clip(low, high), _BINS, (low, high))[0]
    step, heights = _WIDTH / _BINS, np.ceil(_HEIGHT * counts / max(counts.max(), 1))
    bars = "".join(
        f'<rect x="{i * step:g}" y="{_HEIGHT - bar:g}" width="{step - 1:g}" height="{bar:g}"/>'
        for i, bar in enumerate(heights)
        if bar
    )
    labels = "".join(
        f'<text x="{_WIDTH * (at - low) / (high - low):.0f}" y="{_HEIGHT + 14}">{text}</text>'
        for at, text in ticks.items()
    )
    axis = f'<line x2="{_WIDTH}" y1="{_HEIGHT}" y2="{_HEIGHT}"/>'
    view = f"-16 0 {_WIDTH + 32} {_HEIGHT + 18}"
    return f'<svg viewBox="{view}" role="img" aria-label="histogram">{bars}{axis}{labels}</svg>'
