"""Find face landmarks in images, folders, videos or a camera."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import cv2
from tqdm import tqdm

from mmdvln.cli.sources import Source, find_sources
from mmdvln.formats import IMAGE_SUFFIXES, read_image, write_image
from mmdvln.formats.output import claim, partial_path, staged
from mmdvln.formats.results import FORMATS, Result, Write, open_results
from mmdvln.formats.video import VIDEO_SUFFIXES, WRITABLE_SUFFIXES, VideoReader, VideoWriter
from mmdvln.runtime.drawing import draw_faces
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.tracker import Tracker

_DRAWN_IMAGES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, metavar="INPUT", help="an image, a video or a folder")
    add("--camera", type=int, nargs="?", const=0, metavar="N", help="read camera N until Ctrl-C")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--out", type=Path, help="a .jsonl, .csv or .json (COCO) file; default: stdout")
    add("--format", choices=FORMATS, help="default: by --out's suffix; for pts, --out is a folder")
    add("--draw", type=Path, metavar="PATH", help="a folder for drawn copies, or one input's file")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("-q", "--quiet", action="store_true", help="print errors only")

    add = parser.add_argument_group("model").add_argument
    add("--model", default="fast", help="fast (default), accurate, or an exported .onnx file")
    add("--markup", help="the points to return; default: the model's own default")
    add("--threads", type=int, default=1, help="default: 1; 0 for every core")
    add("--provider", help="an ONNX Runtime provider, such as CUDAExecutionProvider")

    add = parser.add_argument_group("detector").add_argument
    add("--threshold", type=float, default=0.6, help="the lowest score of a face; default: 0.6")
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--max-faces", type=int, metavar="N", help="keep the N largest faces")
    add("--detector", type=Path, metavar="FILE", help="a YuNet .onnx file to use")

    add = parser.add_argument_group("video").add_argument
    add("--smoothing", type=float, default=1.0, help="0 for none; default: 1")
    add("--detect-every", type=int, default=15, metavar="N", help="in frames; default: 15")
    add("--max-frames", type=int, metavar="N", help="stop each video after N frames")


def run(args: argparse.Namespace) -> int:
    """Go through every input, past those that fail."""
    if bool(args.inputs) == (args.camera is not None):
        raise ValueError("Name images, videos or folders, or else --camera")
    if args.max_frames is not None and args.max_frames < 1:
        raise ValueError(f"--max-frames must be 1 or more; got {args.max_frames}")
    form = args.format or _format(args.out)
    job = _Job(args)
    if args.camera is None:
        sources = find_sources(args.inputs, args.draw, job.fail)
    else:
        sources = [Source(args.camera, Path(f"camera{args.camera}.mp4"))]
    drawings = _drawings(sources, args.draw)
    _check_outputs(sources, drawings, args.out, form)
    _ = job.landmarker.detector.yunet  # If it cannot load, that is no fault of each file.

    markup = job.landmarker.info.markup(args.markup)
    partial = partial_path(args.out) if args.out and form != "pts" else None
    try:
        with open_results(form, args.out, markup, args.overwrite) as write:
            job.predict(sources, drawings, write)
            if not job.images:  # An empty file must not replace a good one.
                raise _NothingReadError
    except _NothingReadError:
        if partial:
            partial.unlink()
    except KeyboardInterrupt:
        if partial:
            print(f"mmdvln: the results so far are in {partial}", file=sys.stderr)
        raise
    if not args.quiet:
        failed = f"; {job.failures} failed" if job.failures else ""
        print(f"{job.faces} face(s) in {job.images} image(s) or frame(s){failed}", file=sys.stderr)
    return 1 if job.failures else 0


class _NothingReadError(Exception):
    pass


class _OutputError(OSError):
    """The results cannot be written, so going on to the next input is pointless."""


class _Job:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.landmarker = Landmarker(
            args.model,
            threads=args.threads,
            provider=args.provider,
            threshold=args.threshold,
            min_face=args.min_face,
            max_faces=args.max_faces,
            detector=args.detector,
        )
        self.tracker = Tracker(
            self.landmarker, args.markup, smoothing=args.smoothing, detect_every=args.detect_every
        )
        cv2.setNumThreads(args.threads or -1)
        self.images = self.faces = self.failures = 0

    def fail(self, error: Exception) -> None:
        self.failures += 1
        tqdm.write(f"mmdvln: {error}", file=sys.stderr)

    def predict(
        self, sources: Sequence[Source], drawings: Sequence[Path | None], write: Write
    ) -> None:
        hidden = self.args.quiet or len(sources) == 1
        with tqdm(sources, unit="file", disable=hidden) as progress:
            for source, drawing in zip(progress, drawings, strict=True):
                try:
                    (self._video if source.is_video else self._image)(source, drawing, write)
                except (BrokenPipeError, _OutputError):
                    raise
                except (OSError, ValueError) as error:
                    self.fail(error)

    def _image(self, source: Source, drawing: Path | None, write: Write) -> None:
        image = read_image(str(source.origin))
        faces = self.landmarker(image, markup=self.args.markup)
        records = [face.to_dict() for face in faces]
        height, width = image.shape[:2]
        self._record(write, Result(str(source.origin), source.name, width, height, records))
        if drawing:
            claim(drawing, self.args.overwrite)
            write_image(drawing, draw_faces(image, faces))

    def _video(self, source: Source, drawing: Path | None, write: Write) -> None:
        self.tracker.reset()
        with ExitStack() as stack:
            video = stack.enter_context(VideoReader(source.origin))
            if drawing:
                partial = stack.enter_context(staged(drawing, self.args.overwrite))
                film = stack.enter_context(VideoWriter(partial, video.fps))
            total = min(filter(None, (video.length, self.args.max_frames)), default=None)
            frames = islice(video, self.args.max_frames)
            progress = tqdm(frames, total=total, unit="frame", delay=1, disable=self.args.quiet)
            try:
                for image, number, seconds in stack.enter_context(progress):
                    faces = self.tracker(image)
                    records = [face.to_dict() for face in faces]
                    size, when = (image.shape[1], image.shape[0]), (number, round(seconds, 4))
                    self._record(write, Result(video.name, source.name, *size, records, *when))
                    if drawing:
                        film.write(draw_faces(image, faces))
            except KeyboardInterrupt:
                if not isinstance(source.origin, int):  # It is how a camera's run ends.
                    raise

    def _record(self, write: Write, result: Result) -> None:
        try:
            write(result)
        except (BrokenPipeError, FileExistsError):
            raise
        except OSError as error:
            raise _OutputError(f"{self.args.out or 'stdout'}: {error}") from error
        self.images += 1
        self.faces += len(result.faces)


def _format(out: Path | None) -> str:
    forms = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco"}
    if out is None:
        return "jsonl"
    if out.suffix.lower() not in forms:
        raise ValueError(
            f"{out}: end --out in .jsonl, .csv or .json, or give --format ({', '.join(FORMATS)}); "
            "for pictures use --draw"
        )
    return forms[out.suffix.lower()]


def _drawings(sources: Sequence[Source], draw: Path | None) -> list[Path | None]:
    """Where each source's drawn copy goes."""
    if draw is None or not sources:
        return [None] * len(sources)
    suffix = draw.suffix.lower()
    if not draw.is_dir() and (suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES):
        if len(sources) > 1:
            raise ValueError(f"{draw}: with several inputs, --draw is a folder")
        allowed = WRITABLE_SUFFIXES if sources[0].is_video else _DRAWN_IMAGES
        if suffix not in allowed:
            raise ValueError(f"{draw}: this input is drawn as one of {', '.join(sorted(allowed))}")
        return [draw]
    return [draw / _drawn_name(source) for source in sources]


def _drawn_name(source: Source) -> str:
    """The source's own name, with a suffix added if its format cannot be written."""
    suffix = source.name.suffix.lower()
    if source.is_video:
        return f"{source.name}{'' if suffix in WRITABLE_SUFFIXES else '.mp4'}"
    return f"{source.name}{'' if suffix in _DRAWN_IMAGES else '.png'}"


def _check_outputs(
    sources: Sequence[Source], drawings: Sequence[Path | None], out: Path | None, form: str
) -> None:
    """Refuse, before any work, outputs that would replace an input or each other."""
    outputs = [path.resolve() for path in (*drawings, out) if path]
    inputs = {source.origin.resolve() for source in sources if isinstance(source.origin, Path)}
    written = [*outputs, *(partial_path(path) for path in outputs if path.name)]
    if clash := next((path for path in written if path in inputs), None):
        raise ValueError(f"{clash}: an output would replace this input; write somewhere else")
    if form == "pts" and out:
        outputs += [out / source.name.with_suffix(".pts") for source in sources]
    for path, count in Counter(outputs).most_common(1):
        if count > 1:
            raise ValueError(f"{path}: {count} inputs would share this output; run them separately")
