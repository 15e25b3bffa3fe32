"""Learn a new markup's points as weighted sums of the points that a model knows.

Points are complex numbers here. Each new point's weights sum to 1, so it follows any shift, and a
complex weight turns and scales with the face, which lets a point lie beside its sources too.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_NEAREST, _FAR = 24, 12
_REACH = 0.1  # over the face's side: sources within this may weigh the most
_STRENGTHS = (0.001, 0.003, 0.01, 0.03, 0.1)
_FOLDS = 5
_CLIP, _REJECT = 3.0, 4.0  # times the typical error: of one point, and of a whole face


class Examples(NamedTuple):
    """Views of labelled faces, each upright, centred and of side 1.

    Attributes:
        known: ``(N, R)``, the model's points.
        wanted: ``(N, K)``, the labels; NaN where a point has none.
        groups: ``(N,)``, each view's photo. Cross-validation keeps a photo's views together.
    """

    known: np.ndarray
    wanted: np.ndarray
    groups: np.ndarray


class Mixing(NamedTuple):
    """``weights`` ``(K, S)`` of the known points that ``sources`` ``(S,)`` picks."""

    sources: np.ndarray
    weights: np.ndarray

    def __call__(self, known: np.ndarray) -> np.ndarray:
        """The new ``(..., K)`` points for known ``(..., R)`` ones."""
        return known[..., self.sources] @ self.weights.T


def as_complex(points: np.ndarray) -> np.ndarray:
    """``(..., 2)`` points as ``x + iy``."""
    return points[..., 0].astype(np.float64) + 1j * points[..., 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    """The inverse of :func:`as_complex`."""
    return np.stack([points.real, points.imag], axis=-1)


def learn(examples: Examples, budget: int, real: bool = False) -> tuple[Mixing, np.ndarray]:
    """Fit a mixing, with the ridge's strength chosen by cross-validation.

    Args:
        budget: How many of the known points it may use. Each costs the network some time.
        real: Use real weights only, which also hold for a mirrored face.

    Returns:
        The mixing, and each view's ``(N, K)`` points by a fit that did not see its photo.
    """
    known, wanted, groups = examples
    turned = np.zeros((len(known), 1), bool)
    if real:  # Which points are near each other shows only when all faces look one way.
        shapes = known - known.mean(axis=1, keepdims=True)
        turned[:, 0] = abs(shapes @ shapes[0]) > abs(shapes @ shapes[0].conj())
        known, wanted = (np.where(turned, -points.conj(), points) for points in (known, wanted))
    photos = np.unique(groups, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(photos.max() + 1)[photos] % _FOLDS
    views = len(known) / (photos.max() + 1)
    guesses = np.zeros((len(_STRENGTHS), *wanted.shape), complex)
    for fold in np.unique(folds):
        held = folds == fold
        rest = ~held if not held.all() else held
        problem = _Problem(known[rest], wanted[rest], budget, real, views)
        for index, strength in enumerate(_STRENGTHS):
            guesses[index, held] = problem.solve(strength)(known[held])
    errors = _mean(abs(guesses - wanted), axis=2)
    best = int(np.minimum(errors, _REJECT * np.median(errors)).mean(axis=1).argmin())
    mixing = _Problem(known, wanted, budget, real, views).solve(_STRENGTHS[best])
    return mixing, np.where(turned, -guesses[best].conj(), guesses[best])


class _Problem:
    """Ridge regression of each point's offset from its anchor, after wrong labels are tamed."""

    def __init__(
        self, known: np.ndarray, wanted: np.ndarray, budget: int, real: bool, views: float
    ) -> None:
        labelled = np.isfinite(wanted)
        places, targets = _median(known), _median(wanted)
        self.sources = _choose_sources(places, targets, budget)
        known, places = known[:, self.sources], places[self.sources]
        distances = abs(targets[:, None] - places)
        far = _spread_out(places, min(_FAR, len(places)))
        ranks = distances.copy()
        ranks[:, far] = -1
        self.anchors = distances.argmin(axis=1)
        self.columns = ranks.argsort(axis=1, kind="stable")[:, : _NEAREST + _FAR]
        self.penalties = views * (
            1 + (np.take_along_axis(distances, self.columns, 1) / _REACH) ** 2
        )
        self.real = real

        bases = known[:, self.anchors]
        offsets = np.where(labelled, wanted - bases, np.nan)
        guess = _median(offsets) + np.zeros_like(offsets)
        for round_ in range(3):
            misses = abs(offsets - guess)
            errors = _mean(misses, axis=1)
            kept = labelled & (errors <= _REJECT * np.median(errors) + 1e-9)[:, None]
            limits = _CLIP * np.nan_to_num(_nanmedian(misses)) + 1e-9
            tamed = guess + (offsets - guess) * np.minimum(1, limits / (misses + 1e-12))
            self._gather(known, np.where(kept, tamed, 0), kept)
            if round_ < 2:
                guess = known @ self.solve(_STRENGTHS[2]).weights.T - bases

    def _gather(self, known: np.ndarray, offsets: np.ndarray, kept: np.ndarray) -> None:
        """The normal equations. Points that the same faces label share one Gram matrix."""
        grams: dict[bytes, np.ndarray] = {}
        self.grams = np.empty((*self.columns.shape, self.columns.shape[1]), complex)
        for k, (anchor, columns) in enumerate(zip(self.anchors, self.columns, strict=True)):
            key = kept[:, k].tobytes()
            if key not in grams:
                rows = known[kept[:, k]]
                grams[key] = rows.conj().T @ rows
            gram = grams[key]
            self.grams[k] = gram[np.ix_(columns, columns)] + gram[anchor, anchor]
            self.grams[k] -= gram[columns, anchor][:, None] + gram[anchor, columns]
        moments = offsets.T @ known.conj()
        self.moments = np.take_along_axis(moments, self.columns, 1)
        self.moments -= np.take_along_axis(moments, self.anchors[:, None], 1)

    def solve(self, strength: float) -> Mixing:
        grams = self.grams + strength * self.penalties[:, None] * np.eye(self.columns.shape[1])
        system = (grams.real, self.moments.real) if self.real else (grams, self.moments)
        found = np.linalg.solve(system[0], system[1][..., None])[..., 0]
        weights = np.zeros((len(found), len(self.sources)), complex)
        np.put_along_axis(weights, self.columns, found, 1)
        weights[np.arange(len(found)), self.anchors] += 1 - found.sum(axis=1)
        return Mixing(self.sources, weights)


def _choose_sources(places: np.ndarray, targets: np.ndarray, budget: int) -> np.ndarray:
    """Some points all over the face, and then those nearest to the targets, in turns."""
    order = abs(targets[:, None] - places).argsort(axis=1, kind="stable")
    turns = order[_spread_out(targets, min(len(targets), 4 * budget))].T.ravel()
    chosen = dict.fromkeys([*_spread_out(places, min(_FAR, len(places))), *turns.tolist()])
    return np.sort(list(chosen)[:budget])


def _spread_out(places: np.ndarray, count: int) -> list[int]:
    """Indices of points, each as far as can be from those before it."""
    chosen = [int(abs(places).argmin())]
    apart = abs(places - places[chosen[0]])
    while len(chosen) < count:
        chosen.append(int(apart.argmax()))
        apart = np.minimum(apart, abs(places - places[chosen[-1]]))
    return chosen


def _nanmedian(values: np.ndarray) -> np.ndarray:
    """Along the first axis; 0 where all are NaN."""
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(axis=0, keepdims=True)
    return np.nan_to_num(np.take_along_axis(ordered, np.maximum(counts - 1, 0) // 2, 0)[0])


def _median(points: np.ndarray) -> np.ndarray:
    missing = np.where(np.isfinite(points), 0, np.nan)
    return _nanmedian(points.real + missing) + 1j * _nanmedian(points.imag + missing)


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return np.nansum(values, axis) / np.maximum(np.isfinite(values).sum(axis), 1)
