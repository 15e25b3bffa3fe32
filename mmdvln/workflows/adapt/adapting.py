"""Teach an exported model a new markup from a few labelled faces, without training it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmdvln.labels import LabelledFace
from mmdvln.markups import Markup, get_markup, markup_names
from mmdvln.runtime.fingerprints import of_face, pack
from mmdvln.runtime.model import DEFAULT_MODEL
from mmdvln.scoring.calibration import Prior, fit_platt
from mmdvln.scoring.measures import NORMS, face_errors, face_sizes, mean_error
from mmdvln.workflows.adapt.graph import MixedRows, add_rows
from mmdvln.workflows.adapt.learning import FEWEST_FACES, MOST_POINTS, learn_markup
from mmdvln.workflows.adapt.mixing import as_pairs
from mmdvln.workflows.adapt.probe import Probe

_VIEWS = 4
_SOURCES = (42, 128)  # With the 26 points that guide a pose, the least cost what ibug68 does.
# A point is weak at twice the typical error, within these fractions of the face's side.
_WEAK = (0.025, 0.06)
_ODD = 4.0  # times the typical face's error
_PRIOR = Prior(slope=4, slope_spread=2, intercept_spread=3, least_slope=0.5, point_spread=1)


@dataclass(frozen=True)
class Adaptation:
    """A model with one more markup, and how well it does on faces held out from each fit.

    Attributes:
        content: The new ONNX file.
        errors: The mean error by each norm that the markup has.
        weak: The points that it cannot learn well, with their errors over the face's side.
        odd: The faces whose labels disagree with the rest, and so count for nothing in the fit.
        terms: The starting model's, which the new file keeps.
    """

    content: bytes
    markup: Markup
    errors: dict[str, float]
    weak: dict[int, float]
    odd: list[LabelledFace]
    terms: str


def adapt(
    faces: Sequence[LabelledFace],
    name: str,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    default: bool = False,
    threads: int = 1,
    detector: Path | None = None,
) -> Adaptation:
    """Add the faces' markup to a model under ``name``, and with ``default`` make it the default."""
    probe = Probe(model, threads, detector)
    _check(faces, replace(faces[0].markup, name=name), probe)
    budget = int(np.clip(faces[0].markup.num_points, *_SOURCES))
    markup, fit, names, mixing, examples, guesses, scores = learn_markup(
        faces, probe, name, _VIEWS, budget
    )
    one_sided = names[0] in probe.info.standardized
    if one_sided and not markup.profile:
        raise ValueError(f"{model} knows one side of a face only, so it can learn only profiles")

    truth, misses = as_pairs(examples.wanted), abs(guesses - examples.wanted)
    shares = abs(mixing.weights) / abs(mixing.weights).sum(axis=1, keepdims=True)
    reach = probe.info.score_distance * face_sizes(truth, markup, "box_diagonal")
    # A new point's evidence is its sources' scores, weighted by their shares in it.
    evidence = scores[:, mixing.sources] @ shares.T
    near, weights = misses <= reach[:, None], np.isfinite(misses) / _VIEWS
    slope, centred_bias = fit_platt(evidence - evidence.mean(), near, weights, _PRIOR)
    bias = centred_bias - slope * evidence.mean()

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
        adapted_on={**old.adapted_on, name: pack(set().union(*map(of_face, faces)))},
        not_faces=old.not_faces if probe.is_face else (*old.not_faces, name),
    )
    if one_sided and old.mirror_offsets:
        offsets = [old.mirror_offsets.get(n, np.zeros((len(old.rows(n)), 2))) for n in names]
        mixed = mixing.weights.real @ np.concatenate(offsets)[mixing.sources]
        info = replace(info, mirror_offsets={**old.mirror_offsets, name: mixed.tolist()})
    added = MixedRows(rows[mixing.sources], mixing.weights, slope * shares, bias)

    boxed = slice(None, None, _VIEWS)
    errors = {n: face_errors(as_pairs(guesses[boxed]), truth[boxed], markup, n) for n in NORMS}
    odd = errors["box_diagonal"] > _ODD * np.median(errors["box_diagonal"])
    by_point = np.ma.masked_invalid(misses[boxed][~odd]).mean(axis=0).filled(np.inf)
    limit = np.clip(2 * np.median(by_point), *_WEAK)
    return Adaptation(
        add_rows(probe.model.path.read_bytes(), added, info),
        markup,
        {norm: mean_error(e) for norm, e in errors.items() if not np.isnan(e).all()},
        {int(index): float(by_point[index]) for index in np.flatnonzero(by_point > limit)},
        [faces[index] for index in np.flatnonzero(odd)],
        info.licence,
    )


def _check(faces: Sequence[LabelledFace], markup: Markup, probe: Probe) -> None:
    if any(other.name == markup.name for other in probe.info.markups):
        raise ValueError(
            f"{probe.model.path} has a markup {markup.name} already; take another name"
        )
    known = get_markup(markup.name) if markup.name in markup_names() else markup
    if known.num_points != markup.num_points:
        raise ValueError(
            f"{markup.name} is a built-in markup of {known.num_points} points, and these labels "
            f"have {markup.num_points}; take another name"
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
