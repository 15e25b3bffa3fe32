"""Faces found and false faces, in group photos and in photos without people."""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.boxes import best_match
from benchmarks.setting import figure, half, label, options, percent, start, table
from mmdvln import Landmarker


def labelled_boxes(folder: Path) -> dict[str, np.ndarray]:
    """For each photo, rows of ``x0, y0, x1, y1`` and whether the face is clear."""
    rows = defaultdict(list)
    with open(folder / "boxes.csv", newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rows[row["file"]].append([float(row[key]) for key in ("x0", "y0", "x1", "y1", "clear")])
    return {name: np.array(boxes) for name, boxes in rows.items()}


def tally(found: list[np.ndarray], truth: np.ndarray) -> tuple[int, int]:
    """How many clear faces were found, and how many boxes are no face or repeat one."""
    matched = {best_match(list(truth[:, :4]), box) for box in found} - {None}
    return sum(int(truth[index, 4]) for index in matched), len(found) - len(matched)


def rows(args: argparse.Namespace) -> Iterator[list[str]]:
    truth = labelled_boxes(args.data / "groups")
    groups, empty = (half((args.data / n).glob("*.jpg"), args) for n in ("groups", "no_people"))
    clear = sum(int(truth[path.name][:, 4].sum()) for path in groups)
    for model in args.models:
        find = Landmarker(model, detector=args.detector)
        counts = [tally([face.box for face in find(path)], truth[path.name]) for path in groups]
        found, false = np.sum(counts, axis=0)
        fooled = sum(bool(find(path)) for path in empty)
        yield [
            label(model),
            f"{percent(found / clear, 1)}, {found} of {clear}",
            f"{figure(100 * false / len(groups), 0)}, {false} in {len(groups)}",
            f"{percent(fooled / len(empty), 1)}, {fooled} of {len(empty)}",
        ]


def run(args: argparse.Namespace) -> None:
    header = ["", "Clear faces found", "False faces in 100 groups", "Photos wrongly given a face"]
    table("Detection with the default options", header, rows(args), "rates")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--detector", type=Path, help="a YuNet .onnx file to use")
    start(parser, run)
