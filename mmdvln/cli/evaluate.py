"""Score a model, or another tool's predictions, against labelled faces."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mmdvln.cli.labelled import SET_HELP, add_set_options, protect
from mmdvln.formats.output import claim
from mmdvln.measures import NORMS
from mmdvln.runtime.landmarker import Landmarker

if TYPE_CHECKING:
    from mmdvln.formats.faces import LabelledFace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("set", type=Path, metavar="DIR", help=SET_HELP)
    kinds = "a folder of .pts files, a label file, or the results of `mmdvln predict`"
    add("--predictions", type=Path, nargs="+", default=[], metavar="PATH", help=kinds)
    add("--split", choices=("train", "val", "test", "all"), help="default: test if any, else all")
    add("--detect", action="store_true", help="start from our detector, not the labels' box")
    add("-o", "--out", type=Path, help="write each face's errors to this JSON file")
    add("--plot", type=Path, metavar="FILE", help="draw the CED curves: .png, .pdf or .svg")
    add("--measure", choices=NORMS, default="box_diagonal", help="the error that --plot shows")
    add_set_options(parser, None)


def run(args: argparse.Namespace) -> int:
    """Print a table for each contestant, and write the files asked for."""
    from mmdvln.custom import scoring
    from mmdvln.custom.sets import open_sets
    from mmdvln.evaluation import plot_ced, summary, write_errors
    from mmdvln.formats.predictions import match_predictions, read_predictions

    model = args.model or (None if args.predictions else "fast")
    if args.out and len(args.predictions) + bool(model) > 1:
        raise ValueError("--out holds the errors of one model or one set of predictions")
    if args.plot and args.plot.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg"):
        raise ValueError(f"{args.plot}: end --plot in .png, .pdf, .svg or .jpg")
    find = Landmarker(model, threads=args.threads, detector=args.detector) if model else None
    known = {markup.name: markup for markup in find.info.markups} if find else {}
    (labelled,) = open_sets([args.set], known.get(args.markup, args.markup), args.images)
    protect([args.out, args.plot], [labelled], *args.predictions, Path(model or "."))
    for path in filter(None, (args.out, args.plot)):
        claim(path, args.overwrite)

    faces = _choose(labelled.faces, args.split, args.set)
    if find:
        markup = scoring.model_markup(find, labelled.markup)
        faces = [replace(face, markup=markup) for face in faces]
    if any(face.model_labelled for face in faces):
        print("mmdvln: these labels are model-labelled, which flatters a model", file=sys.stderr)
    answers: dict[str, scoring.Answers] = {}
    for path in args.predictions:
        answers[str(path)] = match_predictions(faces, read_predictions(path, len(faces[0].points)))
        if all(points is None for points in answers[str(path)]):
            raise ValueError(f"{path}: no prediction is for one of the {len(faces)} labelled faces")
    if find:
        answers[str(model)] = scoring.answer(find, faces, args.detect)

    runs = {}
    for name, points in answers.items():
        errors, metrics = scoring.score(labelled.name, faces, points)
        runs[name] = {labelled.name: errors}
        print(f"{name}, in {faces[0].markup.name}. Landmark errors, in percent:")
        print(summary.table(runs[name], metrics))
        if missed := round(metrics[f"{labelled.name}/missed"] * len(faces)):
            print(f"{missed} face(s) have no answer. They count as failed, and not in the means.")
        if args.out:
            write_errors(args.out, runs[name], metrics)
    if args.plot:
        plot_ced(runs, args.plot, measure=args.measure)
    return 0


def _choose(faces: list[LabelledFace], split: str | None, root: Path) -> list[LabelledFace]:
    splits = {face.split for face in faces}
    split = split or ("test" if "test" in splits else "all")
    if split not in (*splits, "all"):
        raise ValueError(f"{root} has no {split} faces, only {' and '.join(sorted(splits))} ones")
    return [face for face in faces if split in (face.split, "all")]
