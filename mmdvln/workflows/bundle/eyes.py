"""``runtime.openings``: whether a face's eyes can be seen, and are open."""

from __future__ import annotations

from collections.abc import Sequence

from mmdvln.runtime.openings import ASPECT, CLOSED, COUNTS, COVERED, LEAST_SCORE, WINK
from mmdvln.workflows.bundle.fitting import Fit
from mmdvln.workflows.bundle.tracing import Value, einsum, op, stack


def are_open(eyes: Sequence[list[int]], fit: Fit, usual: Value) -> Value:
    """Whether ``Face.eyes_closed`` would be false, rather than true or ``None``."""
    measured = (_measure(eye, fit) for eye in eyes)
    areas, widths, sure = (stack(*pair) for pair in zip(*measured, strict=True))
    openings, weights = ASPECT * areas / widths, widths * sure / (widths @ sure)
    widest = (openings * (weights > COUNTS).to(openings.dtype)).reduce("Max", 0)
    closed = (openings @ weights < CLOSED) & (widest < WINK * CLOSED)
    return ~closed & (sure.reduce("Max", 0) >= COVERED * usual)


def _measure(eye: list[int], fit: Fit) -> tuple[Value, Value, Value]:
    """An outline's area, its width squared, and its mean score."""
    outline, following = fit.points.take(eye), fit.points.take([*eye[1:], eye[0]])
    area = abs((outline @ [[0, 1], [-1, 0]]).reshape(-1) @ following.reshape(-1)) / 2
    apart = outline.expand(0) - outline.expand(1)
    width = einsum("ijk,ijk->ij", apart, apart).reduce("Max", 0, 1)
    score = fit.scores.take(eye).reduce("Mean", 0)
    return area, op("Max", width, 1e-12), op("Max", score, LEAST_SCORE)
