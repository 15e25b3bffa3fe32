"""Whether a negative pair in a ``.pts`` file is a covered point, or a position past the corner.

MERL-RAV marks a covered point by negating it. Every other set means the position as written.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

MERL_POSES = ("frontal", "left", "lefthalf", "right", "righthalf")

_FEWEST_AS_PROOF = 3
_SLACK = 1.1


def in_merl_rav(label: Path) -> bool:
    """Whether a file is in one of MERL-RAV's folders, such as ``left/testset``."""
    folder = label.absolute().parent
    part, pose = folder.name.lower(), folder.parent.name.lower()
    return part in ("trainset", "testset") and pose in MERL_POSES


def shows_signs(xy: np.ndarray) -> bool:
    """Whether a face that is inside the image has several points that are only on it if negated."""
    pairs, others = _split(xy)
    if len(pairs) < _FEWEST_AS_PROOF or len(others) < _FEWEST_AS_PROOF or (others < 0).any():
        return False
    on_face = _near_box(-pairs, others, 0.1) & ~_near_box(pairs, others, 0.5)
    return on_face.sum() >= _FEWEST_AS_PROOF


def past_the_corner(xy: np.ndarray) -> np.ndarray:
    """In a set that uses signs, which of a face's negative pairs are positions all the same.

    Those are the ones next to another of its points. In a face that an edge cuts they all are, if
    a line through its points in order is no longer that way: a covered point makes it jump.
    """
    pairs, others = _split(xy)
    if not len(others):
        return np.zeros(len(pairs), bool)
    reach = 0.1 * np.hypot(*np.ptp(others, axis=0))
    adjacent = np.array([np.hypot(*(others - pair).T).min() < reach for pair in pairs], bool)
    uncovered = xy.copy()
    uncovered[(xy < 0).all(axis=1)] = np.where(adjacent[:, None], pairs, -pairs)
    return adjacent | ((others < 0).any() and _length(xy) < _SLACK * _length(uncovered))


def _length(xy: np.ndarray) -> float:
    steps = np.diff(xy[np.isfinite(xy).all(axis=1)], axis=0)
    return np.hypot(*steps.T).sum()


def _split(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negative pairs, and the other points that have a position."""
    negative = (xy < 0).all(axis=1)
    return xy[negative], xy[~negative & np.isfinite(xy).all(axis=1)]


def _near_box(points: np.ndarray, others: np.ndarray, share: float) -> np.ndarray:
    """Which points are in the others' box, grown by a share of its diagonal."""
    low, high = others.min(axis=0), others.max(axis=0)
    reach = share * np.hypot(*(high - low))
    return ((points > low - reach) & (points < high + reach)).all(axis=1)
