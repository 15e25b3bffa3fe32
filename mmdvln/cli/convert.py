"""Move labels between .pts, CSV, COCO, dlib and CVAT, or relabel them in another markup."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from mmdvln.cli.labelled import SET_HELP, add_set_options

_FORMATS = ("pts", "csv", "coco", "dlib", "cvat")
_BY_SUFFIX = {"": "pts", ".csv": "csv", ".json": "coco"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("set", type=Path, metavar="DIR", help=SET_HELP)
    add("-o", "--out", type=Path, required=True, help="the file to write, or a folder for .pts")
    add("--format", choices=_FORMATS, help="default: by --out's suffix; .xml needs dlib or cvat")
    add("--markup", dest="target", metavar="NAME", help="relabel in this markup of the model's")
    add("--image-only", action="store_true", help="relabel without using the labels' positions")
    add_set_options(parser, "accurate", "--from-markup")


def run(args: argparse.Namespace) -> int:
    """Convert."""
    from mmdvln.custom.sets import open_sets
    from mmdvln.formats.saving import check_target, write_faces

    form = args.format or ("pts" if args.out.is_dir() else _BY_SUFFIX.get(args.out.suffix.lower()))
    if form is None:
        raise ValueError(
            f"{args.out}: say which format this is, with --format {'|'.join(_FORMATS)}"
        )
    if args.image_only and not args.target:
        raise ValueError("--image-only goes with --markup")
    (labelled,) = open_sets([args.set], args.from_markup, args.images)
    faces = labelled.faces
    check_target(faces, args.out, form, args.overwrite)
    if args.target:
        from mmdvln.custom.probe import Probe
        from mmdvln.custom.relabelling import relabel

        faces = relabel(
            faces, args.target, Probe(args.model, args.threads, args.detector), not args.image_only
        )
    for loss in write_faces(faces, args.out, form, args.overwrite):
        print(f"mmdvln: {loss}", file=sys.stderr)
    origin = ", model-labelled," if any(face.model_labelled for face in faces) else ""
    print(f"Wrote {len(faces)} faces in {faces[0].markup.name}{origin} to {args.out}")
    return 0
