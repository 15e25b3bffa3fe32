"""Head pose and `facing` against AFLW2000's measured angles, from our detector."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterator

import numpy as np

from benchmarks import samples as data
from benchmarks.setting import figure, label, options, percent, start, table
from mmdvln import Landmarker
from mmdvln.scoring.measures import mean_error

TURNED = 45


def misses(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How far angles in degrees are from each other, the shorter way round."""
    return abs((found - truth + 180) % 360 - 180)


def rows(args: argparse.Namespace) -> Iterator[list[str]]:
    with open(args.data / "poses.csv", newline="", encoding="utf-8") as file:
        poses = {(args.data / row["file"]).resolve(): row for row in csv.DictReader(file)}
    faces = [s for s in data.load_set(args, "merl68") if s.label.image.resolve() in poses]
    given = (poses[sample.label.image.resolve()] for sample in faces)
    truth = np.array([[float(row[name]) for name in ("yaw", "pitch", "roll")] for row in given])
    for model in args.models:
        answers = data.from_detector(Landmarker(model), faces, "ibug68")
        found = np.array([face.pose if face and face.pose else [np.nan] * 3 for face in answers])
        errors, seen = misses(found, truth), np.isfinite(found[:, 0])
        row = [label(model), f"{seen.sum()} of {len(faces)}"]
        row += [figure(mean_error(one), 1) for one in (*errors.T, errors)]
        for side, sign in (("left", -1), ("right", 1)):
            turned = sign * truth[:, 0] > TURNED
            right = sum(bool(face and face.facing == side) for face in np.array(answers)[turned])
            row.append(f"{percent(right / max(turned.sum(), 1), 1)} of {turned.sum()}")
        yield row


def run(args: argparse.Namespace) -> None:
    header = ["", "Faces detected", "Yaw", "Pitch", "Roll", "Mean"]
    header += [f"Right `facing` beyond {TURNED} degrees, to the left", "to the right"]
    table("Mean absolute error in degrees", header, rows(args), "angles")


if __name__ == "__main__":
    start(options(__doc__), run)
