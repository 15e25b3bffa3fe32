"""Teach an exported model a new markup from a few labelled faces, without training it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mmdvln.custom.describing import describe_markup
from mmdvln.custom.examples import gather
from mmdvln.custom.grafting import Graft, graft
from mmdvln.custom.mixing import as_pairs, learn
from mmdvln.custom.probe import Probe
from mmdvln.formats.faces import LabelledFace
from mmdvln.markups import Markup
from mmdvln.measures import NORMS, face_errors, face_sizes, mean_error

FEWEST_FACES = 10
MOST_POINTS = 2000

_VIEWS = 4
_SOURCES = (42, 128)  # With the 26 points that guide a pose, the least cost what ibug68 does.
# A point is weak at twice the typical error, within these fractions of the face's side.
_WEAK = (0.025, 0.06)
_ODD = 4.0  # times the typical face's error


@dataclass(frozen=True)
class Adaptation:
    """A model with one more markup, and how well it does on faces held out from each fit.

    Attributes:
        content: The new ONNX file.
        errors: The mean error by each norm that the markup has.
        weak: The points that it cannot learn well, with their errors over the face's side.
        odd: The faces whose labels disagree with the rest, and so count for nothing in the fit.
    """

    content: bytes
    markup: Markup
    errors: dict[str, float]
    weak: dict[int, float]
    odd: list[LabelledFace]


def adapt(
    faces: Sequence[LabelledFace],
    name: str,
    model: str | os.PathLike[str] = "fast",
    *,
    default: bool = False,
    threads: int = 1,
    detector: Path | None = None,
) -> Adaptation:
    """Add the faces' markup to a model under ``name``, and with ``default`` make it the default."""
    probe = Probe(model, threads, detector)
    _check(faces, replace(faces[0].markup, name=name), probe)
    fit = probe.box_fit(faces)
    markup = describe_markup(faces, name, probe, fit).markup
    names = probe.sources(markup.profile)
    one_sided = names[0] in probe.info.standardized
    if one_sided and not markup.profile:
        raise ValueError(f"{model} knows one side of a face only, so it can learn only profiles")

    examples, scores = gather(probe, faces, names, fit, _VIEWS)
    mixing, guesses = learn(examples, int(np.clip(markup.num_points, *_SOURCES)), one_sided)
    truth, misses = as_pairs(examples.wanted), abs(guesses - examples.wanted)
    shares = abs(mixing.weights) / abs(mixing.weights).sum(axis=1, keepdims=True)
    reach = probe.info.score_distance * face_sizes(truth, markup, "box_diagonal")
    evidence = scores[:, mixing.sources] @ shares.T
    slope, bias = _fit_scores(evidence, misses <= reach[:, None], np.isfinite(misses))

    old, rows = probe.info, np.concatenate([probe.info.rows(source) for source in names])
    info = replace(
        old,
        markups=(*old.markups, markup),
        default_markup=name if default else old.default_markup,
        standardized={
            **old.standardized,
            **({name: old.standardized[names[0]]} if one_sided else {}),
        },
        box_fits={**old.box_fits, name: fit},
        derived=(*old.derived, name),
    )
    if one_sided and old.mirror_offsets:
        offsets = [old.mirror_offsets.get(n, np.zeros((len(old.rows(n)), 2))) for n in names]
        mixed = mixing.weights.real @ np.concatenate(offsets)[mixing.sources]
        info = replace(info, mirror_offsets={**old.mirror_offsets, name: mixed.tolist()})
    added = Graft(rows[mixing.sources], mixing.weights, slope * shares, bias)

    boxed = slice(None, None, _VIEWS)
    errors = {n: face_errors(as_pairs(guesses[boxed]), truth[boxed], markup, n) for n in NORMS}
    odd = errors["box_diagonal"] > _ODD * np.median(errors["box_diagonal"])
    by_point = np.ma.masked_invalid(misses[boxed][~odd]).mean(axis=0).filled(np.inf)
    limit = np.clip(2 * np.median(by_point), *_WEAK)
    return Adaptation(
        graft(probe.model.path.read_bytes(), added, info),
        markup,
        {norm: mean_error(e) for norm, e in errors.items() if not np.isnan(e).all()},
        {int(index): float(by_point[index]) for index in np.flatnonzero(by_point > limit)},
        [faces[index] for index in np.flatnonzero(odd)],
    )


def _check(faces: Sequence[LabelledFace], markup: Markup, probe: Probe) -> None:
    if any(other.name == markup.name for other in probe.info.markups):
        raise ValueError(
            f"{probe.model.path} has a markup {markup.name} already; take another name"
        )
    if (photos := len({face.image for face in faces})) < FEWEST_FACES:
        raise ValueError(
            f"Adapting needs faces from at least {FEWEST_FACES} photos, and 20 or more "
            f"is better; these are from {photos}"
        )
    if markup.num_points > MOST_POINTS:
        raise ValueError(f"Adapting takes up to {MOST_POINTS} points, not {markup.num_points}")
    labelled = np.isfinite([face.points[:, 0] for face in faces]).any(axis=0)
    if not labelled.all():
        raise ValueError(f"No face labels the points {np.flatnonzero(~labelled).tolist()}")


def _fit_scores(
    evidence: np.ndarray, near: np.ndarray, known: np.ndarray
) -> tuple[float, np.ndarray]:
    """A logistic fit of ``(N, K)`` hits: one slope on the sources' scores, and a bias a point."""
    centred, weights = evidence - evidence.mean(), known / _VIEWS

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        slope, shared, own = values[0], values[1], values[2:]
        logits = slope * centred + shared + own
        pull = weights * (expit(logits) - near)
        misfit = (weights * (np.logaddexp(0, logits) - near * logits)).sum()
        # The priors keep a few faces from making any point certain.
        prior = np.concatenate([[(slope - 4) / 4, shared / 9], own])
        gradient = np.concatenate([[(pull * centred).sum(), pull.sum()], pull.sum(axis=0)])
        return misfit + ((slope - 4) ** 2 / 4 + shared**2 / 9 + own @ own) / 2, gradient + prior

    bounds = [(0.5, None)] + [(None, None)] * (evidence.shape[1] + 1)
    slope, shared, *own = minimize(cost, np.ones(len(bounds)), jac=True, bounds=bounds).x
    return float(slope), shared + np.array(own) - slope * evidence.mean()
