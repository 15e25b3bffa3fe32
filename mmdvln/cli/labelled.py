"""What the commands that read labelled faces share. They need no torch."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmdvln.custom.sets import LabelledSet

_PLACE = r", (line|annotation|image) \d+( \(.*\), \w+ \d+)?$"  # where in its file a face is
SET_HELP = "a folder of labelled faces, or a label file: .csv, COCO .json, dlib's or CVAT's .xml"


def add_set_options(
    parser: argparse.ArgumentParser, model: str | None, markup_flag: str = "--markup"
) -> None:
    """Declare how to read the sets, the model to look at them with, and ``--overwrite``."""
    add = parser.add_argument
    add(markup_flag, metavar="MARKUP", help="the labels' markup: a name or a .json file")
    add("--images", type=Path, metavar="DIR", help="where the images are, if not by the labels")
    choices = "fast, accurate, or an exported .onnx file"
    add("--model", default=model, help=f"{choices}; default: {model or 'fast'}")
    add("--threads", type=int, default=1, help="default: 1; 0 for every core")
    add("--detector", type=Path, metavar="FILE", help="a YuNet .onnx file to use")
    add("--overwrite", action="store_true", help="replace outputs that exist")


def protect(outputs: Iterable[Path | None], sets: Sequence[LabelledSet], *others: Path) -> None:
    """Refuse outputs that are inputs, or each other: ``--overwrite`` does not ask for that."""
    labels = {re.sub(_PLACE, "", face.source) for one in sets for face in one.faces}
    images = {face.image for one in sets for face in one.faces}
    taken = {path.resolve() for path in (*map(Path, labels), *images, *others)}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise ValueError(f"{output}: this is an input, or another output; write somewhere else")
        taken.add(output.resolve())


def runs(indices: Iterable[int]) -> str:
    """``(1, 2, 3, 7)`` as ``1-3, 7``."""
    groups = groupby(enumerate(sorted(indices)), lambda pair: pair[1] - pair[0])
    found = [[index for _, index in group] for _, group in groups]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in found)
