"""Whether wide-open mouths come out as wide, beside dlib."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks import samples as data
from benchmarks.setting import figure, label, options, start, table
from mmdvln import Landmarker

WIDEST, UNDERSTATED = 25, 0.75


def gaps(points: np.ndarray) -> np.ndarray:
    """The gap between the lips over the mouth's width, from (..., 68, 2) points."""
    spans = np.linalg.norm(
        points[..., [48, 61, 62, 63], :] - points[..., [54, 67, 66, 65], :], axis=-1
    )
    return spans[..., 1:].mean(axis=-1) / spans[..., 0]


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    faces = sorted(data.load_set(args, "ibug68"), key=lambda face: -gaps(face.points))[:WIDEST]
    answers = {
        label(model): [face.points for face in data.from_box(Landmarker(model), faces, "ibug68")]
        for model in args.models
    }
    if dlib := data.open_dlib(args):
        answers["dlib"] = data.from_dlib(dlib, faces)
    for name, points in answers.items():
        shares = gaps(np.array(points)) / gaps(np.array([face.points for face in faces]))
        yield [name, figure(np.median(shares)), f"{(shares <= UNDERSTATED).sum()} of {len(faces)}"]


def run(args: argparse.Namespace) -> None:
    header = ["", "Median share of the labelled gap", "A quarter less open, or worse"]
    table("The widest mouths of 300-W", header, rows(args), "widest")


if __name__ == "__main__":
    start(options(__doc__, ["dlib"]), run)
