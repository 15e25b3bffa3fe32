"""Work out from labels alone which point is which one's mirror twin."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from mmdvln.markups import get_markup, suggest_markups
from mmdvln.workflows.adapt.mixing import as_complex, as_pairs

MOST_ASSIGNED = 2000
"""The best assignment of twins takes cubic time. More points than this must pair off plainly."""

_MOST_FACES = 600
_COMPONENTS = 16  # of the points' heights over the faces, which a search for the nearest point uses
_TURNS = np.exp(1j * np.radians(np.arange(-30, 31, 3)))
_FINE_TURNS = np.exp(1j * np.radians(np.arange(-3, 3.05, 0.1)))
_AS_GOOD = 1.25
_ACROSS = 0.3  # A turn of the head moves twins across the face, but keeps them level.
# Over a shape's root mean square radius: a level face from its mirror image, and any one point.
_FACE_LIMIT, _POINT_LIMIT = 0.3, 0.3


def find_flip(points: np.ndarray) -> tuple[int, ...] | None:
    """The flip map of ``(N, K, 2)`` faces, or ``None`` if their points are not symmetric."""
    shapes = _aligned(as_complex(points[:: len(points) // _MOST_FACES + 1]))
    mean = _mean(shapes)
    # A point that is never labelled has no place, and so no twin can be told.
    if not np.isfinite(mean).all():
        return None
    for turns in [_TURNS, _FINE_TURNS] if len(mean) > MOST_ASSIGNED else [_TURNS]:
        turn = turns[np.argmin([_mirror_gap(mean * one) for one in turns])]
        shapes, mean = shapes * turn, mean * turn

    flip, level = _match(shapes), shapes
    for _ in range(3):
        # Turn each face so that the lines between twins are level, and keep the most symmetric.
        spans = shapes - shapes[:, flip]
        shapes = shapes * np.exp(-0.5j * np.angle(np.nansum(spans**2, axis=1)))[:, None]
        misfits = np.sqrt(_mean(abs(shapes + shapes[:, flip].conj()).T ** 2))
        level = shapes[np.argsort(misfits)[: max(len(shapes) // 2, 1)]]
        flip = _match(level if np.isfinite(_mean(level)).all() else shapes)
    apart = np.nan_to_num(abs(_mean(level + level[:, flip].conj())))
    typical = np.nanquantile(misfits, 0.25)
    return tuple(flip.tolist()) if typical < _FACE_LIMIT and apart.max() < _POINT_LIMIT else None


def faces_both_ways(points: np.ndarray) -> bool:
    """Whether a fair share of the shapes are nearer to the others' mirror image than to them."""
    shapes = np.nan_to_num(_normalised(as_complex(points[:: len(points) // _MOST_FACES + 1])))
    mirrored = abs(shapes @ shapes.T) > abs(shapes @ shapes.conj().T)
    return bool(mirrored.mean() > 0.15)


def _mirror_gap(shape: np.ndarray) -> float:
    """The mean distance from a shape's points to the nearest in its mirror image."""
    return float(KDTree(as_pairs(shape)).query(as_pairs(-shape.conj()))[0].mean())


def _match(shapes: np.ndarray) -> np.ndarray:
    """Pair points that are level with each other in every face, and opposite on average."""
    mean, known = _mean(shapes), np.isfinite(shapes)
    heights = np.where(known, shapes.imag, mean.imag)
    if len(mean) > MOST_ASSIGNED:
        return _match_nearest(heights, mean.real)
    cost = _costs(heights, mean.real)
    twins, own = _assign(cost), np.arange(len(cost))
    # A few faces cannot tell a dense outline from itself shifted by a point. A known map can.
    for known in map(get_markup, suggest_markups(len(own))):
        if not known.profile and cost[own, known.flip].sum() <= _AS_GOOD * cost[own, twins].sum():
            return np.array(known.flip)
    return twins


def _costs(heights: np.ndarray, across: np.ndarray) -> np.ndarray:
    """``(K, K)``: how unlike twins each two points are, by ``(N, K)`` heights and ``(K,)`` x."""
    squares = (heights**2).mean(axis=0)
    cost = squares[:, None] + squares - 2 * heights.T @ heights / len(heights)
    return cost + _ACROSS * (across[:, None] + across) ** 2


def _assign(cost: np.ndarray) -> np.ndarray:
    twins, own = linear_sum_assignment(cost)[1], np.arange(len(cost))
    return np.where(twins[twins] == own, twins, own)


def _match_nearest(heights: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Pair the points that are each other's best twin, and assign the rest if they are few."""
    components = np.linalg.eigh(heights @ heights.T)[1][:, -_COMPONENTS:]
    levels, sideways = heights.T @ components / np.sqrt(len(heights)), np.sqrt(_ACROSS) * across
    places, mirrored = np.column_stack([levels, sideways]), np.column_stack([levels, -sideways])
    twins, own = KDTree(places).query(mirrored)[1], np.arange(len(places))
    rest = np.flatnonzero(twins[twins] != own)
    few = len(rest) <= MOST_ASSIGNED
    twins[rest] = rest[_assign(_costs(heights[:, rest], across[rest]))] if few else rest
    return twins


def _aligned(shapes: np.ndarray) -> np.ndarray:
    """Turn shapes onto their mean, and leave out the tenth that is least like it."""
    shapes = _normalised(shapes)
    for _ in range(3):
        likeness = _mean((shapes.conj() * _mean(shapes)).T)
        shapes = shapes * np.exp(1j * np.angle(likeness))[:, None]
    return shapes[abs(likeness) >= np.nanquantile(abs(likeness), 0.1) - 1e-9]


def _normalised(shapes: np.ndarray) -> np.ndarray:
    """Centre and scale the more fully labelled half of the shapes, or all if they are alike."""
    counts = np.isfinite(shapes).sum(axis=1)
    shapes = shapes[counts >= np.median(counts)]
    centred = shapes - _mean(shapes.T)[:, None]
    return centred / np.maximum(np.sqrt(_mean(abs(centred.T) ** 2)), 1e-9)[:, None]


def _mean(values: np.ndarray) -> np.ndarray:
    """Along the first axis, over the values that are there."""
    counts = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) * np.where(counts, 1 / np.maximum(counts, 1), np.nan)
