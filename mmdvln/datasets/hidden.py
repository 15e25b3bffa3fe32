"""Rough positions for the points that a turned head hides."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def guess_hidden(shapes: np.ndarray, flip: Sequence[int]) -> np.ndarray:
    """Place each missing point from its mirror twin, as a symmetric head would project.

    Under an affine camera, the step from a point to its twin is the same vector for every pair,
    times that pair's width on the head. The widths are measured over the set, and the vector from
    each face's complete pairs. A full profile has none, and there twins coincide.

    Args:
        shapes: ``(N, K, 2)``, NaN where a point has no position.
        flip: The markup's flip map.

    Returns:
        The shapes, filled wherever the twin has a position.
    """
    twins = shapes[:, list(flip)]
    known = np.isfinite(shapes - twins).all(axis=2)
    steps = np.nan_to_num(shapes - twins)
    heights = np.nanmax(shapes[..., 1], axis=1) - np.nanmin(shapes[..., 1], axis=1)
    widths = (steps[..., 0] / heights[:, None]).sum(axis=0) / known.sum(axis=0).clip(1)
    across = np.einsum("nkd,k->nd", steps, widths) / (known @ widths**2).clip(1e-6)[:, None]
    guesses = twins + widths[:, None] * across[:, None]
    return np.where(np.isnan(shapes), guesses, shapes).astype(np.float32)
