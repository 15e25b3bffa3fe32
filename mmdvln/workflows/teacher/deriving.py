"""``ibug68`` and ``mtfl5`` from ``mesh478``, by their definitions. Nothing is fitted to labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from mmdvln.markups import get_markup, mesh

DERIVED = ("ibug68", "mtfl5")

_JAW_STEPS = 8
_CHEEK = 0.55  # Points nearer the middle than this share of the half width are no part of a cheek.


def derive(points: np.ndarray, name: str) -> np.ndarray:
    """A face's points in one of :data:`DERIVED`, from its ``(478, 2)`` mesh."""
    if name not in DERIVED:
        raise ValueError(f"mesh478 gives {' and '.join(DERIVED)}, not {name}")
    found = weights(name) @ points
    if name == "ibug68":
        found[: 2 * _JAW_STEPS + 1] = _visible_jaw(points)
    return found.astype(points.dtype)


@cache
def weights(name: str) -> np.ndarray:
    """``(K, 478)``: each point as a place on the mesh. The jaw's are those of a frontal face."""
    markup = get_markup(name)
    right = _ibug68() if name == "ibug68" else _mtfl5()
    table = np.zeros((markup.num_points, mesh.NUM_POINTS))
    for index, row in right.items():
        table[index] = row
        table[(markup.flip or ())[index]] = row[list(get_markup("mesh478").flip or ())]
    return table


def _mtfl5() -> dict[int, np.ndarray]:
    """The eye's centre, the nose's tip and the mouth's corner."""
    return {
        0: _mean(get_markup("mesh478").parts["right_eye"]),
        2: _mean(mesh.BRIDGE[-1:]),
        3: _mean(mesh.OUTER_LIPS[0][:1]),
    }


def _ibug68() -> dict[int, np.ndarray]:
    """The right half: corners, tips and peaks, and even steps along the edges between them."""
    rows: dict[int, np.ndarray] = {}

    def spread(indices: Sequence[int], line: Sequence[int]) -> None:
        corners = np.eye(mesh.NUM_POINTS)[list(line)]
        places = _even_steps(corners @ mesh.mean_shape()[:, :2], len(indices))
        rows.update(zip(indices, _at(corners, places), strict=True))

    spread(range(9), mesh.JAW)
    spread(range(17, 22), mesh.UPPER_BROW)
    for index, end in ((17, 0), (21, -1)):  # A brow's ends are its tips, between the two edges.
        rows[index] = _mean((mesh.UPPER_BROW[end], mesh.LOWER_BROW[end]))
    spread(range(27, 31), mesh.BRIDGE)
    spread(range(31, 34), mesh.NOSE_WING[-3:])
    spread(range(36, 40), mesh.UPPER_LID)
    spread((36, 41, 40, 39), mesh.LOWER_LID)
    # The last point but one of a lip's line is at the peak of Cupid's bow, or in line with it.
    for indices, line in zip(((48, 49, 50, 51), (48, 59, 58, 57)), mesh.OUTER_LIPS, strict=True):
        spread(indices[:3], line[:-1])
        rows[indices[3]] = _mean(line[-1:])
    for inner, line in zip(((60, 61, 62), (60, 67, 66)), mesh.INNER_LIPS, strict=True):
        rows.update({i: _mean([line[k]]) for i, k in zip(inner, (0, -2, -1), strict=True)})
    return rows


def _visible_jaw(points: np.ndarray) -> np.ndarray:
    """Even steps along the face's outline, from the eyes' level on each side to the chin.

    On the far side of a turned face, the cheek hides the mesh's own edge and is the outline.
    """
    cheeks, temple = _cheeks()
    plane = points[:, 0] + 1j * points[:, 1].astype(np.float64)
    centre, chin = plane[cheeks].mean(), plane[mesh.JAW[-1]]
    down = (chin - centre) / abs(chin - centre)
    # From here the face's centre is 0 and its chin lies toward 1, so its right is at angles over 0.
    plane = (plane - centre) / down
    hull = plane[
        cheeks[cv2.convexHull(points[cheeks].astype(np.float32), returnPoints=False)[:, 0]]
    ]
    hull = hull[np.argsort(np.angle(hull))]
    halves = []
    for sign, line in ((1, temple), (-1, mesh.mirrored(temple))):
        top = max(plane[list(line)], key=lambda point: sign * point.imag)
        angles = np.linspace(np.angle(top), 0, 4 * _JAW_STEPS + 1)
        edge = centre + down * _hull_at(hull, angles)
        edge = np.column_stack([edge.real, edge.imag])
        halves.append(_at(edge, _even_steps(edge, _JAW_STEPS + 1)))
    return np.concatenate([halves[0], halves[1][-2::-1]])


def _hull_at(hull: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Where rays from 0 leave a convex polygon whose corners are sorted by their angles."""
    after = np.searchsorted(np.angle(hull), angles) % len(hull)
    start, step, rays = hull[after - 1], hull[after] - hull[after - 1], np.exp(1j * angles)
    return rays * (start * step.conj()).imag / (rays * step.conj()).imag


@cache
def _cheeks() -> tuple[np.ndarray, tuple[int, ...]]:
    """The points that can be on the outline, and of the right ones those level with the eye."""
    x, y, _ = mesh.mean_shape().T
    beside = abs(x) > _CHEEK * x.max()
    beyond = (y > y[list(mesh.OUTER_LIPS[1])].max() + 0.1) | (y < y[list(mesh.UPPER_BROW)].min())
    level = beside & (x < 0) & (abs(y - y[mesh.JAW[0]]) < 0.06)
    return np.flatnonzero(beside | beyond), tuple(np.flatnonzero(level).tolist())


def _even_steps(line: np.ndarray, count: int) -> np.ndarray:
    """Fractional indices of a polyline's points, evenly spaced along it from end to end."""
    lengths = np.concatenate([[0], np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()])
    return np.interp(np.linspace(0, lengths[-1], count), lengths, np.arange(len(line)))


def _at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    before = np.minimum(places.astype(int), len(rows) - 2)
    return rows[before] + (places - before)[:, None] * (rows[before + 1] - rows[before])


def _mean(indices: Sequence[int]) -> np.ndarray:
    return np.bincount(indices, minlength=mesh.NUM_POINTS) / len(indices)
