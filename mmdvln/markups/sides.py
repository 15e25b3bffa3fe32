"""Which way a face is turned, in any markup that can be mirrored."""

from __future__ import annotations

import numpy as np

from mmdvln.markups.markup import Markup


def facing(markup: Markup, points: np.ndarray) -> float:
    """``Markup.side``, or for a markup without ``side_points`` what its flip map tells.

    The points on the midline, such as the nose, move towards the side that is faced, and the
    pairs do not. The offset is measured along the pairs, so a roll under 90 degrees is harmless.

    Args:
        points: ``(K, 2)``, NaN where a point is unlabelled.
    """
    if markup.side_points is not None:
        return markup.side(points)
    flip = np.array(markup.flip or range(markup.num_points))
    on_midline = flip == np.arange(len(flip))
    if on_midline.all() or not on_midline.any():
        raise ValueError(
            f"{markup} has no side_points, nor both pairs and midline points, so nothing tells its "
            'sides apart. Name a markup file that has side_points: markup="mine.json", in a '
            "dataset of a MultiMarkupDataset."
        )
    known = np.isfinite(points).all(axis=1)
    midline, paired = known & on_midline, known & ~on_midline
    if not (midline.any() and paired.any()):
        return 0.0
    steps = (points - points[flip])[paired & known[flip]]
    # One row stands for the image's own horizontal, which is all that a full profile leaves.
    extent = np.ptp(points[known], axis=0).max()
    across = np.linalg.svd(np.vstack([steps, [0.05 * extent, 0]]), full_matrices=False)[2][0]
    offset = points[midline].mean(axis=0) - points[paired].mean(axis=0)
    return float(offset @ across * np.sign(across[0]) / extent) if extent else 0.0


def side_sign(side: str) -> int:
    """-1 for the image's left and 1 for its right."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right'; got {side!r}")
    return 1 if side == "right" else -1
