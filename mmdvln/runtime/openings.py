"""How far the eyes and the mouth are open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mmdvln.markups import Markup

CLOSED = 0.13
"""Eyes whose opening is under this read as closed, where nothing is known of the person."""

COVERED = 0.8
"""An eye whose mean score is under this share of the rest of the face's cannot be seen."""
WINK = 1.5
"""In closed eyes, the more open one stays within this many times the limit."""
COUNTS = 0.25
"""An eye with no more weight than this has no say in that."""

LEAST_SCORE = 1e-3  # A heatmap's can be 0 or less.
_LEAST_POINTS = 4
# An eye's six points span two thirds of their box, so this makes area over width squared their
# eye aspect ratio. Area serves for an outline of any number of points.
ASPECT = 1.5
_WIDEST = 2.0  # In profile a mouth's corners can coincide.


class EyeOpening(NamedTuple):
    """Each eye's height over its width, named from the subject's own side."""

    left: float
    right: float


class Eyes(NamedTuple):
    """Both eyes' ``opening``, and their ``mean``. A far or covered eye has little weight."""

    opening: EyeOpening
    weights: tuple[float, float]
    mean: float

    @classmethod
    def of(cls, opening: EyeOpening, weights: tuple[float, float]) -> Eyes:
        return cls(opening, weights, opening.left * weights[0] + opening.right * weights[1])

    @property
    def widest(self) -> float:
        """The opening of the more open eye, of those that can be seen."""
        pairs = zip(self.opening, self.weights, strict=True)
        return max(opening for opening, weight in pairs if weight > COUNTS)

    def closed(self, limit: float = CLOSED) -> bool:
        """Whether both are. One eye's reading may stray, but not as far as in a wink."""
        return self.mean < limit and self.widest < WINK * limit


class Outlines(NamedTuple):
    """Where among a query's points the eyes, the inner lips and the mouth's corners are."""

    eyes: tuple[list[int], list[int]] | None
    mouth: tuple[list[int], list[int]] | None

    @classmethod
    def of(
        cls, markups: Sequence[Markup], include: Callable[[Markup, Sequence[int]], list[int]]
    ) -> Outlines:
        """From the first markups that have them. ``include`` asks for points and gives places."""

        def having(*parts: str) -> list[Markup]:
            return [
                markup
                for markup in markups
                if all(len(markup.parts.get(part, ())) >= _LEAST_POINTS for part in parts)
            ][:1]

        eyes = mouth = None
        for one in having("left_eye", "right_eye"):
            eyes = include(one, _loop(one, "left_eye")), include(one, _loop(one, "right_eye"))
        for one in having("inner_lips"):
            lips = _loop(one, "inner_lips")
            corners = (one.five[3][0], one.five[4][0]) if one.five else lips
            mouth = include(one, lips), include(one, corners)
        return cls(eyes, mouth)

    def measure_eyes(self, points: np.ndarray, scores: np.ndarray, usual: float) -> Eyes | None:
        """``None`` if neither can be seen. ``usual`` is the score of the face's clear points."""
        if self.eyes is None:
            return None
        sure = [max(fmean(scores.take(eye).tolist()), LEAST_SCORE) for eye in self.eyes]
        if max(sure) < COVERED * usual:
            return None
        left, right = (_as_complex(points, eye) for eye in self.eyes)
        widths = _width_squared(left), _width_squared(right)
        opening = EyeOpening(ASPECT * _area(left) / widths[0], ASPECT * _area(right) / widths[1])
        weights = widths[0] * sure[0], widths[1] * sure[1]
        return Eyes.of(opening, (weights[0] / sum(weights), weights[1] / sum(weights)))

    def measure_mouth(self, points: np.ndarray) -> float | None:
        if self.mouth is None:
            return None
        lips, corners = (_as_complex(points, indices) for indices in self.mouth)
        return min(ASPECT * _area(lips) / _width_squared(corners), _WIDEST)


def _loop(markup: Markup, part: str) -> Sequence[int]:
    """A part's points in order around it: by the closed line through them, or else as listed."""
    points = markup.parts[part]
    loops = (line[:-1] for line in markup.lines if line[0] == line[-1] and set(line) <= set(points))
    return max(loops, key=len, default=points)


def _as_complex(points: np.ndarray, indices: Sequence[int]) -> list[complex]:
    """For so few points, plain Python is faster than NumPy."""
    return [complex(x, y) for x, y in points.take(indices, 0).tolist()]


def _area(outline: list[complex]) -> float:
    spokes = [point - outline[0] for point in outline]
    return abs(sum((a.conjugate() * b).imag for a, b in pairwise(spokes))) / 2


def _width_squared(outline: list[complex]) -> float:
    return max(max(abs(a - b) for a, b in combinations(outline, 2)) ** 2, 1e-12)
