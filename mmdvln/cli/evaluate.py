"""Score a model, or another tool's predictions, against labelled faces."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from mmdvln.cli.labelled import SET_HELP, add_set_options, claim_outputs, read_sets
from mmdvln.extras import require
from mmdvln.labels import LabelledFace
from mmdvln.runtime.fingerprints import of_face, unpack
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.scoring.measures import NORMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("set", type=Path, metavar="DIR", help=SET_HELP)
    kinds = "labels in any format, or the results of `mmdvln predict`"
    add("--predictions", type=Path, nargs="+", default=[], metavar="PATH", help=kinds)
    add("--split", choices=("train", "val", "test", "all"), help="default: test if any, else all")
    add("--val-fraction", type=float, default=0.05, help="as in training's cut; default: 0.05")
    add("--seed", type=int, default=0, help="as in training's cut; default: 0")
    add("--include-seen", action="store_true", help="also score faces that the model learned from")
    add("--detect", action="store_true", help="start from our detector, not the labels' box")
    add("-o", "--out", type=Path, help="write each face's errors to this JSON file")
    add("--plot", type=Path, metavar="FILE", help="draw the CED curves: .png, .pdf or .svg")
    add("--measure", choices=NORMS, default="box_diagonal", help="the error that --plot shows")
    add_set_options(parser, None)


def run(args: argparse.Namespace) -> int:
    """Print a table for each contestant, and write the files asked for."""
    from mmdvln.labels.splits import cut
    from mmdvln.scoring import answers as scoring
    from mmdvln.scoring import summary
    from mmdvln.scoring.errors_file import write_errors
    from mmdvln.scoring.matching import match_predictions, read_predictions

    model = args.model or (None if args.predictions else "fast")
    if args.out and len(args.predictions) + bool(model) > 1:
        raise ValueError("--out holds the errors of one model or one set of predictions")
    if not 0 <= args.val_fraction < 1:
        raise ValueError(f"--val-fraction must be at least 0 and under 1; got {args.val_fraction}")
    if args.plot and args.plot.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg"):
        raise ValueError(f"{args.plot}: end --plot in .png, .pdf, .svg or .jpg")
    if args.plot:
        require("data", "--plot", "matplotlib")
        from mmdvln.scoring.ced import plot_ced
    options = {"threads": args.threads, "detector": args.detector, "check_channels": False}
    find = Landmarker(model, **options) if model else None
    known = {markup.name: markup for markup in find.info.markups} if find else {}
    (labelled,) = read_sets(args, [args.set], known.get(args.markup, args.markup))
    theirs = {str(p): read_predictions(p, labelled.markup.num_points) for p in args.predictions}
    read = [*labelled.faces, *(face for faces in theirs.values() for face in faces)]
    claim_outputs(args, [args.out, args.plot], read)

    split = args.split or (
        "test" if any(face.split == "test" for face in labelled.faces) else "all"
    )
    if not (faces := cut(labelled.faces, split, args.val_fraction, args.seed)):
        advice = "; a larger --val-fraction would hold some back" if split == "val" else ""
        raise ValueError(f"{args.set} has no {split} faces{advice}")
    if find:
        markup = scoring.model_markup(find, labelled.markup)
        if labelled.markup.anonymous:
            print(
                f"mmdvln: the labels name no markup, and are taken as {markup.name}",
                file=sys.stderr,
            )
        faces = [replace(face, markup=markup) for face in faces]
        faces = _unseen(args, find.info, faces)
    if any(face.model_labelled for face in faces):
        print("mmdvln: these labels are model-labelled, which flatters a model", file=sys.stderr)
    answers: dict[str, scoring.Answers] = {}
    for path, predictions in theirs.items():
        own, other = faces[0].markup, predictions[0].markup
        if own.name != other.name and not (own.anonymous or other.anonymous):
            raise ValueError(f"{path} is in {other.name}, and the labels are in {own.name}")
        answers[path] = match_predictions(faces, predictions)
        if all(points is None for points in answers[path]):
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


def _unseen(
    args: argparse.Namespace, info: ModelInfo, faces: list[LabelledFace]
) -> list[LabelledFace]:
    """Leave out the faces that the model learned from, which would flatter it."""
    name = faces[0].markup.name
    if name in info.derived and name not in info.adapted_on:
        print(
            f"mmdvln: {args.model} is too old to know the faces that it was adapted on, and any "
            "of those flatter it; adapt it again to have them left out",
            file=sys.stderr,
        )
    seen = unpack(info.trained_on) | unpack(info.adapted_on.get(name, ""))
    unseen = [face for face in faces if seen.isdisjoint(of_face(face))] if seen else faces
    learned = f"{args.model} was adapted or trained on"
    if not (unseen or args.include_seen):
        raise ValueError(
            f"{args.set}: {learned} all {len(faces)} of these faces, so they say nothing of new "
            "ones. Score others, such as a test/ folder that it was not given, or pass "
            "--include-seen for the training error"
        )
    if count := len(faces) - len(unseen):
        outcome = "which flatters it" if args.include_seen else "and they are left out"
        print(f"mmdvln: {learned} {count} of the {len(faces)} faces, {outcome}", file=sys.stderr)
    return faces if args.include_seen else unseen
