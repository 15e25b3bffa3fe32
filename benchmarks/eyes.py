"""Whether closed eyes come out closed, beside dlib, and whether covered ones are noticed."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks import samples as data
from benchmarks.setting import figure, label, options, percent, start, table
from mmdvln import Landmarker
from mmdvln.labels import read_faces
from mmdvln.scoring.measures import mean_error

EYES = np.arange(36, 48).reshape(2, 6)
CLOSED, OPEN = 0.12, 0.2


def openings(points: np.ndarray) -> np.ndarray:
    """Each eye's height over its width, from (..., 68, 2) points: (..., 2)."""
    eyes = points[..., EYES, :]
    spans = np.linalg.norm(eyes[..., [0, 1, 2], :] - eyes[..., [3, 5, 4], :], axis=-1)
    return spans[..., 1:].mean(axis=-1) / spans[..., 0]


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    frontal = [s for s in data.load_set(args, "merl68") if s.label.subset == "frontal"]
    faces = data.load_set(args, "ibug68") + frontal
    seen = np.array([sample.label.visible[EYES].all(axis=1) for sample in faces])
    answers = {"Labels": [sample.points for sample in faces]}
    for model in args.models:
        answers[label(model)] = [
            f.points for f in data.from_box(Landmarker(model), faces, "ibug68")
        ]
    if dlib := data.open_dlib(args):
        answers["dlib"] = data.from_dlib(dlib, faces)
    truth = openings(np.array(answers["Labels"]))[seen]
    for name, points in answers.items():
        found = openings(np.array(points))[seen]
        row: list[object] = [name]
        for kind in (truth < CLOSED, truth >= OPEN):
            shut = mean_error(found[kind] < (CLOSED + OPEN) / 2)
            row += [kind.sum(), figure(mean_error(found[kind]), 3), percent(shut, 1)]
        yield row


def closed_photos(args: argparse.Namespace) -> Iterator[list[object]]:
    root = args.data / "closed_eyes"
    if args.split == "test":
        paths = sorted((root / "test").iterdir())
    else:
        paths = [
            f.image for f in read_faces(root, "val", ann_file="train.jsonl", val_fraction=0.15)
        ]
    for model in args.models:
        find = Landmarker(model)
        faces = [face for path in paths for face in find(path, markup="ibug68")[:1]]
        each = openings(np.array([face.points for face in faces])) < (CLOSED + OPEN) / 2
        both = mean_error([bool(face.eyes_closed) for face in faces])
        yield [
            label(model),
            f"{len(faces)} of {len(paths)}",
            percent(each.mean(), 1),
            percent(both, 1),
        ]


def covered_eyes(args: argparse.Namespace) -> Iterator[list[str]]:
    faces = data.load(args.data / "merl_aflw", args.split, args.limit)
    faces = [sample for sample in faces if np.isfinite(sample.points[EYES]).all()]
    seen = np.array([sample.label.visible[EYES].mean() for sample in faces])
    for model in args.models:
        answers = data.from_box(Landmarker(model), faces, "ibug68")
        unknown = np.array([face.eye_opening is None for face in answers])
        kinds = unknown[seen == 0], unknown[seen == 1]
        yield [label(model), *(f"{percent(mean_error(k), 1)} of {len(k)}" for k in kinds)]


def run(args: argparse.Namespace) -> None:
    each = ["Mean opening", "Read as closed"]
    title = "Visible eyes of 300-W and of MERL-RAV's `frontal`"
    table(title, ["", "Closed eyes", *each, "Open eyes", *each], rows(args), "labelled")
    header = ["", "Faces detected", "Eyes read as closed", "`eyes_closed`"]
    table("Photos in which both eyes are closed", header, closed_photos(args), "closed")
    header = ["", "Both eyes covered", "Both visible"]
    table("MERL-RAV's faces whose `eye_opening` is `None`", header, covered_eyes(args), "covered")


if __name__ == "__main__":
    start(options(__doc__, ["dlib"]), run)
