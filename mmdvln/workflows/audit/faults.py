"""Explain labels that are far from where a model expects them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmdvln.markups import Markup
from mmdvln.workflows.audit import findings

# A renumbering must move its points from over this far off, as a fraction of the face's side...
_FAR = 0.05
_BETTER = 2.5  # ...to this many times nearer.


class Renumbering(NamedTuple):
    """The right labels are ``labels[order]``."""

    kind: str
    detail: str
    order: np.ndarray


def renumberings(markup: Markup) -> list[Renumbering]:
    """The wrong orders that people give a markup's points."""
    own = np.arange(markup.num_points)
    return [one for one in _candidates(markup, own) if not np.array_equal(one.order, own)]


def _candidates(markup: Markup, own: np.ndarray) -> Iterator[Renumbering]:
    flip = np.array(markup.flip or own)
    yield Renumbering(findings.SWAPPED, "Left and right are exchanged.", flip)
    yield Renumbering(findings.REVERSED, "The points are listed last to first.", own[::-1])
    for name, part in markup.parts.items():
        words, order = name.replace("_", " "), own.copy()
        order[list(part)] = part[::-1]
        yield Renumbering(findings.REVERSED, f"The points of the {words} run backwards.", order)
        if not name.startswith("right_"):
            pair, order = [*part, *flip[list(part)]], own.copy()
            order[pair] = flip[pair]
            detail = f"Left and right are exchanged in the {words.removeprefix('left ')} points."
            yield Renumbering(findings.SWAPPED, detail, order)


def best_renumbering(
    labels: np.ndarray, expected: np.ndarray, options: list[Renumbering]
) -> Renumbering | None:
    """The one that gains the most, of those that clearly mend the ``(K,)`` complex labels."""
    best, most = None, 0.0
    for option in options:
        moved = option.order != np.arange(len(labels))
        before, after = (
            misfit(one[moved], expected[moved]) for one in (labels, labels[option.order])
        )
        gain = (before - after) * moved.sum()
        if before > max(_FAR, _BETTER * after) and gain > most + 1e-9:
            best, most = option, gain
    return best


def misfit(labels: np.ndarray, expected: np.ndarray) -> float:
    """The mean distance of the points that are labelled; NaN if none is."""
    distances = abs(labels - expected)[np.isfinite(labels)]
    return float(distances.mean()) if len(distances) else np.nan


def is_mended(before: float, after: float) -> bool:
    """Whether a change took labels from off the face to on it."""
    return before > max(_FAR, _BETTER * after) and after < 2 * _FAR
