"""Turned heads: `facing`, `ibug68` in profile, and a profile markup on both sides."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from benchmarks import samples as data
from benchmarks.samples import Sample
from benchmarks.setting import figure, label, options, percent, start, table
from mmdvln import Landmarker, geometry
from mmdvln.scoring.measures import mean_error

# MERL-RAV names its folders from the subject's side.
FACING = {"left": "right", "right": "left", "frontal": "front"}
MARGIN = 0.1


def facing(find: Landmarker, merl: Sequence[Sample]) -> Iterator[list[object]]:
    for folder, expected in FACING.items():
        faces = [sample for sample in merl if sample.label.subset == folder]
        boxed = data.from_box(find, faces, "ibug68")
        detected = [face for face in data.from_detector(find, faces, "ibug68") if face]
        right = [mean_error([f.facing == expected for f in found]) for found in (boxed, detected)]
        yaw = mean_error([face.pose.yaw for face in boxed if face.pose])
        yield [f"`{folder}`", len(faces), *(percent(share, 1) for share in right), figure(yaw, 0)]


def in_profile(find: Landmarker, merl: Sequence[Sample]) -> Iterator[list[object]]:
    faces = [sample for sample in merl if sample.label.subset in ("left", "right")]
    answers = data.from_box(find, faces, "ibug68")
    inside, seen, unseen = [], [], []
    for sample, answer in zip(faces, answers, strict=True):
        hidden, room = np.isnan(sample.points[:, 0]), MARGIN * sample.side
        within = (answer.points > sample.box[:2] - room) & (answer.points < sample.box[2:] + room)
        inside += within.all(axis=1)[hidden].tolist()
        seen += answer.scores[sample.label.visible].tolist()
        unseen += answer.scores[hidden].tolist()
    error = mean_error(data.errors(answers, faces, "box_diagonal"))
    scores = (figure(mean_error(values)) for values in (seen, unseen))
    yield [len(faces), percent(error), percent(mean_error(inside), 1), *scores]


def either_way(find: Landmarker, cfp: Sequence[Sample]) -> Iterator[list[object]]:
    sides = np.array([sample.label.markup.side(sample.points) for sample in cfp])
    mirrored = [
        replace(
            s, image=cv2.flip(s.image, 1), points=geometry.mirror_points(s.points, s.image.shape[1])
        )
        for s in cfp
    ]
    plain, flipped = (
        data.errors(data.from_box(find, faces, "cfp30"), faces, "box_diagonal")
        for faces in (cfp, mirrored)
    )
    parts = plain[sides < 0], plain[sides > 0], plain, flipped
    yield [len(cfp), *(figure(mean_error(part), 4) for part in parts)]


def run(args: argparse.Namespace) -> None:
    merl, cfp = data.load_set(args, "merl68"), data.load_set(args, "cfp30")
    models = [(label(model), Landmarker(model)) for model in args.models]
    table(
        "The right `facing` on MERL-RAV",
        ["Model", "Folder", "Faces", "From the true box", "Of those detected", "Mean yaw"],
        ([name, *row] for name, find in models for row in facing(find, merl)),
        "facing",
    )
    header = ["Model", "Faces", "Error of labelled points", "Hidden points on the face"]
    table(
        "`ibug68` on MERL-RAV's `left` and `right`, by the box diagonal",
        [*header, "Score, visible", "Score, hidden"],
        ([name, *row] for name, find in models for row in in_profile(find, merl)),
        "ibug68",
    )
    models = [(name, find) for name, find in models if "cfp30" in find.markups]
    table(
        "`cfp30` on CFP, as a fraction of the box diagonal",
        ["Model", "Faces", "Looking left", "Looking right", "All", "All, mirrored"],
        ([name, *row] for name, find in models for row in either_way(find, cfp)),
    )


if __name__ == "__main__":
    start(options(__doc__), run)
