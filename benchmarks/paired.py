"""How models differ from the first one named, face by face and with 95% intervals.

No one set has enough validation faces to choose by, so this pools every set's, each from its true
box and from three that are a little off.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import samples as data
from benchmarks.samples import Sample
from benchmarks.setting import interval, label, options, percent, start, table
from mmdvln import Landmarker

# What is added to a box, over its side.
NUDGES = np.array([(0, 0, 0, 0), (2, 1, 2, 1), (-3, -1, 0, 2), (0, -1, -2, -3)]) / 100


def errors(find: Landmarker, faces: Sequence[Sample], markup: str) -> np.ndarray:
    """Each face's mean error over its boxes, by the box diagonal."""
    answers = [find(s.image, s.box + s.side * NUDGES, markup, refine=False) for s in faces]
    each = [data.errors(view, faces, "box_diagonal") for view in zip(*answers, strict=True)]
    return np.mean(each, axis=0)


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    finders = [Landmarker(model) for model in args.models]
    pooled = []
    for markup in data.SETS:
        if all(markup in find.markups for find in finders):
            faces = data.load_set(args, markup)
            first, *others = (errors(find, faces, markup) for find in finders)
            pooled.append((np.reshape(others, (-1, len(faces))) - first) / first.mean())
            yield [f"`{markup}`", len(faces), percent(first.mean(), 3), *map(interval, pooled[-1])]
    changes = np.concatenate(pooled, axis=1)
    yield ["All", changes.shape[1], "", *map(interval, changes)]


def run(args: argparse.Namespace) -> None:
    header = ["Markup", "Faces", *map(label, args.models)]
    table("The first model's error, and the others' relative change", header, rows(args))


if __name__ == "__main__":
    start(options(__doc__), run)
