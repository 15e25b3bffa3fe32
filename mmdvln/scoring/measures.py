"""Landmark errors and their summaries. NumPy only.

Points are ``(N, K, 2)`` for N faces, with NaN where a point is unlabelled. Errors are fractions of
a face's size. An error of NaN means that the face cannot be measured, and summaries leave it out.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.markups import Markup

NORMS = ("inter_pupil", "inter_ocular", "box_diagonal")


def face_sizes(truth: ArrayLike, markup: Markup, norm: str) -> np.ndarray:
    """The ``(N,)`` lengths that errors are divided by.

    A size is NaN where it is zero, where the markup lacks the eye points that it needs, or where
    any of those is unlabelled.

    Args:
        norm: ``inter_pupil`` is between the means of each eye's points, ``inter_ocular`` between
            the outer eye corners, and ``box_diagonal`` across the box of the labelled points.
    """
    if norm not in NORMS:
        raise ValueError(f"Unknown norm {norm!r}. Choose one of {', '.join(NORMS)}.")
    points = _checked(truth, markup, "truth")
    if norm == "box_diagonal":
        one, other = _corners(points)
    elif norm == "inter_pupil" and markup.pupils:
        one, other = (points[:, list(eye)].mean(axis=1) for eye in markup.pupils)
    elif norm == "inter_ocular" and markup.eye_corners:
        one, other = (points[:, corner] for corner in markup.eye_corners)
    else:
        return np.full(len(points), np.nan)
    sizes = np.linalg.norm(one - other, axis=-1)
    return np.where(sizes > 0, sizes, np.nan)


def face_errors(
    predicted: ArrayLike, truth: ArrayLike, markup: Markup, norm: str, *, inner: bool = False
) -> np.ndarray:
    """Each face's NME as ``(N,)``, from ``predicted`` and ``truth``, ``(N, K, 2)`` in ``markup``.

    A NaN prediction for a labelled point is infinitely wrong, so a diverged model never looks good.

    Args:
        norm: ``inter_pupil``, ``inter_ocular`` or ``box_diagonal``.
        inner: Count only the markup's inner points, which are 49 of iBUG's 68.
    """
    guess, points = _checked(predicted, markup, "predicted"), _checked(truth, markup, "truth")
    if len(guess) != len(points):
        raise ValueError(f"{len(guess)} predicted faces cannot be compared with {len(points)}")
    counted = ~np.isnan(points[..., 0])
    if inner:
        counted &= np.isin(np.arange(markup.num_points), markup.inner or ())
    distances = np.linalg.norm(guess - points, axis=-1)
    distances[np.isnan(distances)] = np.inf
    return _mean_where(distances, counted, axis=1) / face_sizes(points, markup, norm)


def mean_error(errors: ArrayLike) -> float:
    """The mean of the ``errors`` that are not NaN; NaN if there are none."""
    known = _known(errors)
    return float(known.mean()) if len(known) else math.nan


def failure_rate(errors: ArrayLike, threshold: float) -> float:
    """The share of ``errors`` above ``threshold``."""
    return mean_error(_known(errors) > threshold)


def auc(errors: ArrayLike, threshold: float) -> float:
    """The exact area under the CED curve of ``errors`` up to ``threshold``, scaled to 0..1."""
    if not 0 < threshold < math.inf:
        raise ValueError(f"threshold must be above 0, not {threshold}")
    return mean_error(np.maximum(1 - _known(errors) / threshold, 0))


def ced(errors: ArrayLike, thresholds: ArrayLike) -> np.ndarray:
    """The cumulative error distribution: the share of faces at or under each threshold."""
    known = np.sort(_known(errors))
    return np.searchsorted(known, thresholds, side="right") / (len(known) or math.nan)


def mean_shape_baseline(truth: ArrayLike, boxes: ArrayLike | None = None) -> np.ndarray:
    """The faces' own mean shape, stretched over each box: a prediction that sees no pixels.

    Args:
        boxes: ``(N, 4)`` as ``x0, y0, x1, y1``. Those of the labelled points by default.
    """
    points = np.asarray(truth, dtype=np.float64)
    low, high = _corners(points)
    extent = np.where(high > low, high - low, np.nan)
    relative = (points - low[:, None]) / extent[:, None]
    shape = _mean_where(relative, ~np.isnan(relative), axis=0)
    if boxes is not None:
        low, high = np.split(np.asarray(boxes, dtype=np.float64), 2, axis=1)
    return low[:, None] + np.nan_to_num(shape, nan=0.5) * (high - low)[:, None]


def _checked(points: ArrayLike, markup: Markup, what: str) -> np.ndarray:
    array = np.asarray(points, dtype=np.float64)
    if array.shape[1:] != (markup.num_points, 2):
        raise ValueError(
            f"{what} must be (N, {markup.num_points}, 2) for {markup.name}, not {array.shape}"
        )
    return np.where(np.isfinite(array).all(axis=-1, keepdims=True), array, np.nan)


def _corners(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)


def _mean_where(values: np.ndarray, counted: np.ndarray, axis: int) -> np.ndarray:
    counts = counted.sum(axis=axis)
    return values.sum(axis=axis, where=counted) / np.where(counts, counts, np.nan)


def _known(errors: ArrayLike) -> np.ndarray:
    array = np.asarray(errors, dtype=np.float64).ravel()
    return array[~np.isnan(array)]
