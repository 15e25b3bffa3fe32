"""Teach a model a new markup from 20 or more labelled faces, in seconds."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmdvln.cli.labelled import SET_HELP, add_set_options, claim_outputs, read_sets, runs
from mmdvln.extras import require
from mmdvln.files.writing import write_together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("set", type=Path, metavar="DIR", help=SET_HELP)
    add("--name", required=True, help="what to call the new markup")
    add("-o", "--out", type=Path, required=True, help="the .onnx file to write")
    add("--default", action="store_true", help="make it the model's default markup")
    add("--max-faces", type=int, default=400, metavar="N", help="use at most N; default: 400")
    add_set_options(parser)


def run(args: argparse.Namespace) -> int:
    """Adapt, and say how well it went."""
    require("data", "`mmdvln adapt`", "onnx", "scipy")
    from mmdvln.labels.sets import spread
    from mmdvln.workflows.adapt.adapting import adapt

    if args.max_faces < 1:
        raise ValueError(f"--max-faces must be 1 or more; got {args.max_faces}")
    (labelled,) = read_sets(args, [args.set], args.markup)
    claim_outputs(args, [args.out], labelled.faces)
    faces = spread(labelled.learnable, args.max_faces)
    result = adapt(
        faces,
        args.name,
        args.model,
        default=args.default,
        threads=args.threads,
        detector=args.detector,
    )
    write_together({args.out: result.content}, args.overwrite)

    held = len(labelled.faces) - len(labelled.learnable)
    aside = f"; {held} test faces were left out" if held else ""
    print(f"Learned {args.name}, {result.markup.num_points} points, from {len(faces)} faces{aside}")
    errors = (f"{e:.2%} {norm.replace('_', ' ')}" for norm, e in result.errors.items())
    print(f"Cross-validated error: {', '.join(errors)}")
    if result.weak:
        low, high = min(result.weak.values()), max(result.weak.values())
        print(
            f"Points not learned well, numbered from 0: {runs(result.weak)}. They are off by "
            f"{low:.1%} to {high:.1%} of the face's width; `mmdvln init` sets up a full training."
        )
    else:
        print("Points not learned well: none")
    for face in result.odd:
        print(f"Labels that disagree with the rest, and were ignored: {face.source}")
    print(f"Terms: {result.terms}")
    print(f"Wrote {args.out}. Use it with: mmdvln predict --model {args.out} --markup {args.name}")
    return 0
