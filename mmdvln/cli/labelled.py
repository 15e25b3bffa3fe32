"""What the commands that read labelled faces share. They need no torch."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from mmdvln.files.writing import claim, protect
from mmdvln.markups import MarkupSpec
from mmdvln.runtime.model import DEFAULT_MODEL, WEIGHTS

if TYPE_CHECKING:
    from mmdvln.labels import LabelledFace
    from mmdvln.labels.sets import LabelledSet

SET_HELP = "a folder of labelled faces, or a label file such as a .csv, .json or .xml"


def add_model_option(add: Callable[..., object], default: str | None = DEFAULT_MODEL) -> None:
    """Declare ``--model``. What writes a model or labels keeps the default, for its terms."""
    choices = "open, the research-only fast or accurate, or an exported .onnx file"
    add("--model", default=default, help=f"{choices}; default: {default or 'fast'}")


def add_set_options(
    parser: argparse.ArgumentParser,
    model: str | None = DEFAULT_MODEL,
    markup_flag: str = "--markup",
) -> None:
    """Declare how to read the sets, the model to look at them with, and ``--overwrite``."""
    add = parser.add_argument
    add(markup_flag, metavar="MARKUP", help="the labels' markup: a name or a .json file")
    add("--images", type=Path, metavar="DIR", help="where the images are, if not by the labels")
    add("--skip-broken", action="store_true", help="count the broken faces, and go on without")
    add_model_option(add, model)
    add("--threads", type=int, default=1, help="default: 1; 0 for every core")
    add("--detector", type=Path, metavar="FILE", help="a YuNet .onnx file to use")
    add("--overwrite", action="store_true", help="replace outputs that exist")


def read_sets(
    args: argparse.Namespace, roots: Sequence[Path], markup: MarkupSpec | None
) -> list[LabelledSet]:
    """Open the sets as the options say."""
    from mmdvln.labels.sets import open_sets

    return open_sets(roots, markup, args.images, args.skip_broken)


def claim_outputs(
    args: argparse.Namespace,
    outputs: Sequence[Path | None],
    faces: Iterable[LabelledFace],
    *others: Path | str | None,
) -> None:
    """Refuse outputs that exist without ``--overwrite``, and even with it those that are read."""
    read = {path for face in faces for path in (face.image, face.file)}
    markups = [getattr(args, key, None) for key in ("markup", "from_markup")]
    protect(outputs, [*read, *markups, *model_files(args), *others])
    for path in filter(None, outputs):
        claim(path, args.overwrite)


def model_files(args: argparse.Namespace) -> list[Path | str | None]:
    """The networks that a command may read."""
    return [args.model, getattr(args, "detector", None), *WEIGHTS.iterdir()]


def runs(indices: Iterable[int]) -> str:
    """``(1, 2, 3, 7)`` as ``1-3, 7``."""
    groups = groupby(enumerate(sorted(indices)), lambda pair: pair[1] - pair[0])
    found = [[index for _, index in group] for _, group in groups]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in found)
