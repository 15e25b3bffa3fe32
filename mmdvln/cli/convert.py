"""Move labels from any format to another, or relabel them in another markup."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from mmdvln.cli.labelled import SET_HELP, add_set_options, model_files, read_sets
from mmdvln.extras import require
from mmdvln.files.writing import protect
from mmdvln.labels.output import markup_beside
from mmdvln.labels.registry import writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("set", type=Path, metavar="DIR", help=SET_HELP)
    add(
        "-o",
        "--out",
        type=Path,
        required=True,
        help="the file to write, or a folder for pts, labelme and yolo",
    )
    add("--format", choices=writable(), help="default: by --out's suffix; .xml needs dlib or cvat")
    add("--markup", dest="target", metavar="NAME", help="relabel in this markup of the model's")
    add("--image-only", action="store_true", help="relabel without using the labels' positions")
    add_set_options(parser, markup_flag="--from-markup")


def run(args: argparse.Namespace) -> int:
    """Convert."""
    from mmdvln.labels.writing import check_target, format_for, write_faces

    form = args.format or (
        "pts" if args.out.is_dir() or not args.out.suffix else format_for(args.out)
    )
    if args.image_only and not args.target:
        raise ValueError("--image-only goes with --markup")
    (labelled,) = read_sets(args, [args.set], args.from_markup)
    faces = labelled.faces
    protect([args.out], [*(face.image for face in faces), args.from_markup, *model_files(args)])
    theirs = {markup_beside(face.file) for face in faces if face.file and face.file != args.out}
    if args.target and args.out.suffix:  # faces.csv and faces.json share faces.markup.json.
        protect([markup_beside(args.out)], theirs)
    check_target(faces, args.out, form, args.overwrite)
    if args.target:
        require("data", "--markup", "scipy")
        from mmdvln.workflows.adapt.probe import Probe
        from mmdvln.workflows.adapt.relabelling import relabel

        faces = relabel(
            faces, args.target, Probe(args.model, args.threads, args.detector), not args.image_only
        )
    for loss in write_faces(faces, args.out, form, args.overwrite):
        print(f"mmdvln: {loss}", file=sys.stderr)
    origin = ", model-labelled," if any(face.model_labelled for face in faces) else ""
    print(f"Wrote {len(faces)} faces in {faces[0].markup.name}{origin} to {args.out}")
    return 0
