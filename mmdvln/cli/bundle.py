"""Write one ONNX file that takes a photo to its points, for any language with ONNX Runtime."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmdvln.cli.labelled import add_model_option, model_files
from mmdvln.cli.measures import add_requests
from mmdvln.extras import require
from mmdvln.files.writing import claim, protect, write_together
from mmdvln.labels.face import FROM_MESH
from mmdvln.runtime.landmarker import Landmarker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, metavar="FILE", help="the .onnx file to write")
    add_model_option(add)
    add("--markup", help="the markup to give; default: the model's own")
    add("--channels", choices=("rgb", "bgr"), default="rgb", help="of its images; default: rgb")
    add("--video", action="store_true", help="also take the last frame's faces, as `previous`")
    add_requests(add, FROM_MESH)
    add("--threshold", type=float, default=0.6, help="the lowest score of a face; default: 0.6")
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--max-faces", type=int, metavar="N", help="keep the N largest faces")
    add("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    """Bundle, and name the terms."""
    require("data", "`mmdvln bundle`", "onnx")
    from mmdvln.workflows.bundle.bundling import bundle

    protect([args.out], model_files(args))
    claim(args.out, args.overwrite)
    keys = "channels", "threshold", "min_face", "max_faces", "field_of_view"
    find = Landmarker(args.model, **{key: getattr(args, key) for key in keys})
    content = bundle(find, args.markup, args.video, args.also or ())
    write_together({args.out: content}, args.overwrite)
    markup = find.info.markup(args.markup).name
    print(f"Wrote {args.out} ({len(content) / 1e6:.1f} MB): {markup}, from {args.channels} images")
    print(f"Terms: {find.info.licence}")
    return 0
