"""What `scores` is worth: its order, its calibration, and how it treats unseen points."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from benchmarks import samples as data
from benchmarks.samples import Sample
from benchmarks.setting import figure, label, options, start, table
from mmdvln import Landmarker
from mmdvln.scoring.measures import face_sizes, mean_error

EDGES = (0.2, 0.4, 0.6, 0.8, 0.9)


class Points(NamedTuple):
    """Flat arrays over every point of a set. ``error`` is NaN for a point that the head hides."""

    score: np.ndarray
    error: np.ndarray
    visible: np.ndarray


def measure(find: Landmarker, faces: Sequence[Sample], markup: str) -> Points:
    answers = data.from_box(find, faces, markup)
    truth = np.array([sample.points for sample in faces])
    distances = np.linalg.norm([answer.points for answer in answers] - truth, axis=2)
    return Points(
        np.concatenate([answer.scores for answer in answers]),
        (distances / face_sizes(truth, faces[0].label.markup, "box_diagonal")[:, None]).ravel(),
        np.concatenate([sample.label.visible for sample in faces]),
    )


def bands(points: Points, distance: float) -> np.ndarray:
    """For each band of scores: its labelled points, their mean score, and the share within."""
    known = np.isfinite(points.error)
    score, within = points.score[known], points.error[known] <= distance
    members = np.digitize(score, EDGES) == np.arange(len(EDGES) + 1)[:, None]
    return np.array([(m.sum(), mean_error(score[m]), mean_error(within[m])) for m in members])


def summary(points: Points, distance: float) -> list[str]:
    known = np.isfinite(points.error)
    counts, promised, kept = np.nan_to_num(bands(points, distance)).T
    shares = counts / counts.sum()
    order = spearmanr(points.score[known], -points.error[known])[0]
    means = (shares @ values for values in (promised, kept, abs(promised - kept)))
    return [figure(order), *(figure(mean, 3) for mean in means)]


def calibration(sets: Sequence[Points], distance: float) -> Iterator[list[object]]:
    pooled = Points(*map(np.concatenate, zip(*sets, strict=True)))
    limits = zip((0, *EDGES), (*EDGES, 1), bands(pooled, distance), strict=True)
    for low, high, (count, promised, kept) in limits:
        yield [f"{low} to {high}", int(count), figure(promised, 3), figure(kept, 3)]


def by_visibility(points: Points) -> list[str]:
    hidden = np.isnan(points.error)
    kinds = points.visible, ~points.visible & ~hidden, hidden
    return [figure(mean_error(points.score[kind])) for kind in kinds]


def run(args: argparse.Namespace) -> None:
    summaries: list[list[str]] = []
    calibrations: list[list[object]] = []
    visibilities: list[list[str]] = []
    for model in args.models:
        find, name = Landmarker(model), label(model)
        distance = find.info.score_distance
        sets = {
            markup: measure(find, data.load_set(args, markup), markup)
            for markup in data.SETS
            if markup in find.markups and markup != "mtfl5"
        }
        summaries += [[name, f"`{m}`", *summary(points, distance)] for m, points in sets.items()]
        calibrations += [[name, distance, *r] for r in calibration([*sets.values()], distance)]
        merl = data.load_set(args, "merl68")
        for markup in ("ibug68", "merl68"):
            if markup in sets:
                row = by_visibility(measure(find, merl, markup))
                visibilities.append([name, f"`{markup}`", *row])
    header = ["Model", "Markup", "Rank correlation", "Mean score", "Share within"]
    table(
        "Scores against errors, point by point", [*header, "Calibration error"], summaries, "scores"
    )
    header = ["Model", "Distance", "Scores", "Points", "Mean score", "Share within"]
    table("Calibration, over those markups", header, calibrations)
    header = ["Model", "Markup", "Visible", "Covered", "Hidden by the head"]
    table("Mean scores on MERL-RAV", header, visibilities, "unseen")


if __name__ == "__main__":
    start(options(__doc__), run)
