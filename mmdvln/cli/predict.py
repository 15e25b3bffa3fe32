"""Find face landmarks in images, folders, videos, streams or a camera."""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

from mmdvln.cli.given_boxes import LabelledBoxes
from mmdvln.cli.labelled import add_model_option, model_files
from mmdvln.cli.measures import add_requests
from mmdvln.cli.pictures import drawings_for, pass_for_inputs
from mmdvln.cli.predict_job import Job
from mmdvln.cli.results import open_results
from mmdvln.cli.sources import Source, find_sources
from mmdvln.files.writing import partial_path, protect
from mmdvln.labels.face import ON_REQUEST
from mmdvln.labels.output import Output, Picture, markup_beside, real_place
from mmdvln.labels.registry import formats, writable
from mmdvln.labels.writing import format_for
from mmdvln.runtime.model import SHIPPED, WEIGHTS

_FOR_MEASURES = ("jsonl", "csv", "coco")
_FOR_VIDEO = (*_FOR_MEASURES, "pts")
# The options that change no result, or whose effect is checked for each input.
_FREE_ON_RESUMING = (
    *("command", "run", "inputs", "boxes", "images", "category", "out", "overwrite", "resume"),
    *("quiet", "threads", "jobs", "provider", "timeout", "retries"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="an image, a video, a folder or a stream's URL")
    add("--camera", type=int, nargs="?", const=0, metavar="N", help="read camera N until Ctrl-C")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--out", type=Path, help="a .jsonl, .csv or .json (COCO) file; default: stdout")
    add(
        "--format",
        choices=writable(),
        help="default: by --out's suffix; pts, labelme and yolo take a folder",
    )
    add_requests(add, ON_REQUEST)
    add("--draw", type=Path, metavar="PATH", help="a folder for drawn copies, or one input's file")
    add("--crops", type=Path, metavar="FOLDER", help="save each face as an image of its own")
    add(
        "--margin",
        type=float,
        default=0.25,
        help="around a crop, by the face's side; default: 0.25",
    )
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--resume", action="store_true", help="go on with the stopped run to this --out")
    add("-q", "--quiet", action="store_true", help="print errors only")

    add = parser.add_argument_group("model").add_argument
    add_model_option(add)
    add("--markup", help="the points to return; default: the model's own default")
    add("--threads", type=int, default=1, help="default: 1; 0 for every core")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="images at once; default: 1")
    add("--provider", help="an ONNX Runtime provider, such as CUDAExecutionProvider")

    add = parser.add_argument_group("boxes, in place of the detector").add_argument
    add("--boxes", type=Path, metavar="LABELS", help="a label file or a labelled folder")
    add("--images", type=Path, metavar="DIR", help="where its images are, if not by the labels")
    add("--category", metavar="NAME", help="in a COCO file, the one category to take")
    add("--whole-image", action="store_true", help="take each image or frame as one box")
    add(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="crop again around every fit, or none; default: where it disagrees with its box",
    )

    add = parser.add_argument_group("detector").add_argument
    add("--threshold", type=float, default=0.6, help="the lowest score of a face; default: 0.6")
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--max-faces", type=int, metavar="N", help="keep the N largest faces")
    add("--detector", type=Path, metavar="FILE", help="a YuNet .onnx file to use")

    add = parser.add_argument_group("video").add_argument
    add("--smoothing", type=float, default=1.0, help="0 for none; default: 1")
    add("--detect-every", type=int, default=3, metavar="N", help="in frames; default: 3")
    add("--max-frames", type=int, metavar="N", help="stop each video after N frames")
    add("--timeout", type=float, default=10.0, help="seconds to wait for a stream; default: 10")
    add("--retries", type=int, default=5, metavar="N", help="reconnections in a row; default: 5")


def run(args: argparse.Namespace) -> int:
    """Go through every input, past those that fail."""
    if bool(args.inputs or args.boxes) == (args.camera is not None):
        raise ValueError("Name images, videos or folders, or else --camera")
    if args.boxes and args.whole_image:
        raise ValueError("Take --boxes or --whole-image, not both")
    if not args.boxes and (args.images or args.category):
        raise ValueError("--images and --category are for the labels that --boxes names")
    if args.refine is not None and not (args.boxes or args.whole_image):
        raise ValueError("--refine and --no-refine go with --boxes or --whole-image")
    if args.max_frames is not None and args.max_frames < 1:
        raise ValueError(f"--max-frames must be 1 or more; got {args.max_frames}")
    if args.jobs < 1:
        raise ValueError(f"--jobs must be 1 or more; got {args.jobs}")
    if args.resume and not args.out:
        raise ValueError("--resume goes on with a run that had --out; name that output")
    form = args.format or _format(args.out)
    if args.also and form not in _FOR_MEASURES:
        raise ValueError(f"--also needs one of the formats {', '.join(_FOR_MEASURES)}, not {form}")
    job = Job(args)
    if args.camera is None:
        folders = [folder for folder in (args.draw, args.crops) if folder]
        sources = find_sources(args.inputs, folders, job.fail, job.skip)
    else:
        sources = [Source.camera(args.camera)]
    if args.resume and (live := [one for one in sources if not isinstance(one.origin, Path)]):
        raise ValueError(f"{live[0].name}: --resume is for files, and not for a stream or a camera")
    all_found = not job.failures
    if args.boxes and (sources or not args.inputs):
        job.labels = LabelledBoxes(
            args.boxes, job.query, sources, args.inputs, args.images, args.category, job.fail
        )
        sources = job.labels.sources
    drawings = drawings_for(sources, args.draw)
    one_file = args.out and formats()[form].suffixes
    videos = [path for path, one in zip(drawings, sources, strict=True) if path and one.is_video]
    outputs = [args.out, *drawings, *map(partial_path, videos)]
    outputs += [partial_path(args.out), markup_beside(args.out)] if one_file else []
    read = [*(source.path for source in sources), *(job.labels.files if job.labels else ())]
    protect(outputs, [*read, *model_files(args)])
    if job.crops:
        job.crops.protect(sources, outputs)
    if form not in _FOR_VIDEO and any(source.is_video for source in sources):
        raise ValueError(
            f"The {form} format has no frames; a video needs one of {', '.join(_FOR_VIDEO)}"
        )
    if job.tracker:
        _ = job.landmarker.detector.network  # If it cannot load, that is no fault of each file.

    planned = [Picture(source.path, source.name, (0, 0), ()) for source in sources]
    urls = {one.path: one.address for one in sources if one.address}
    if one_file and pass_for_inputs(sources, drawings, args.out):
        urls = {one.path: str(real_place(one.path)) for one in sources if not one.is_video} | urls
    out = Output(args.out, job.markup, args.overwrite, planned, predicting=True, urls=urls)
    out.also = args.also or ()
    out.depth = job.markup.name in job.landmarker.info.depth
    options = _lasting_options(args, form, job.markup.name) if args.out else {}
    with open_results(form, out, sources, options, args.resume, all_found) as results:
        job.predict(sources, drawings, results)
    if not args.quiet:
        rest = {"failed": job.failures, "skipped": job.skipped, "without a box": job.unboxed}
        notes = "".join(f"; {count} {what}" for what, count in rest.items() if count)
        found = f"{results.faces} face(s) in {results.pictures} image(s) or frame(s)"
        print(found + notes, file=sys.stderr)
    if results.rejected and not (args.quiet and results.faces):
        print(
            f"mmdvln: in {results.rejected} image(s) or frame(s) the detector saw a face, but "
            f"every fit of {args.model} was rejected for its low scores. Train it for longer, or "
            "keep such fits with --threshold 0.25. With --boxes or --whole-image, none is "
            "rejected.",
            file=sys.stderr,
        )
    return 1 if job.failures else 0


def _lasting_options(args: argparse.Namespace, form: str, markup: str) -> dict[str, Any]:
    """What a resumed run must repeat. Networks count by their content."""
    model = WEIGHTS / f"{args.model}.onnx" if args.model in SHIPPED else Path(args.model)
    options = vars(args) | {"format": form, "markup": markup}
    for key, file in (("model", model), ("detector", args.detector)):
        options[key] = file and f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
    if not args.also:  # Nothing else depends on it.
        del options["field_of_view"]
    return {
        key: os.path.abspath(value) if isinstance(value, Path) else value
        for key, value in options.items()
        if key not in _FREE_ON_RESUMING and value is not None
    }


def _format(out: Path | None) -> str:
    try:
        return "jsonl" if out is None else format_for(out)
    except ValueError as error:
        raise ValueError(f"{error}; for pictures use --draw") from None
