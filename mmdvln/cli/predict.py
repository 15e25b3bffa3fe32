"""Find face landmarks in images, folders, videos, streams or a camera."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmdvln.cli.given_boxes import Boxes, LabelledBoxes
from mmdvln.cli.labelled import model_files
from mmdvln.cli.pictures import Crops, drawings_for
from mmdvln.cli.sources import Source, find_sources
from mmdvln.cli.workers import in_order
from mmdvln.files.writing import claim, partial_path, protect, replacing
from mmdvln.labels import LabelledFace
from mmdvln.labels.folder_output import STAGING
from mmdvln.labels.output import Output, Picture, Write, markup_beside
from mmdvln.labels.registry import formats, writable
from mmdvln.labels.writing import format_for, open_labels
from mmdvln.media import VideoReader, VideoWriter, read_image, write_image
from mmdvln.media.video import Frame, public_url
from mmdvln.runtime.drawing import draw_faces
from mmdvln.runtime.face import Face
from mmdvln.runtime.finding import RejectedFitsWarning
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.tracker import Tracker

_FOR_VIDEO = ("jsonl", "csv", "coco", "pts")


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
        help="default: by --out's suffix; pts and labelme take a folder",
    )
    add("--draw", type=Path, metavar="PATH", help="a folder for drawn copies, or one input's file")
    add("--crops", type=Path, metavar="FOLDER", help="save each face as an image of its own")
    add(
        "--margin",
        type=float,
        default=0.25,
        help="around a crop, by the face's side; default: 0.25",
    )
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("-q", "--quiet", action="store_true", help="print errors only")

    add = parser.add_argument_group("model").add_argument
    add("--model", default="fast", help="fast (default), accurate, open, or an exported .onnx file")
    add("--markup", help="the points to return; default: the model's own default")
    add("--threads", type=int, default=1, help="default: 1; 0 for every core")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="images at once; default: 1")
    add("--provider", help="an ONNX Runtime provider, such as CUDAExecutionProvider")

    add = parser.add_argument_group("boxes, in place of the detector").add_argument
    add("--boxes", type=Path, metavar="LABELS", help="a label file or a labelled folder")
    add("--images", type=Path, metavar="DIR", help="where its images are, if not by the labels")
    add("--category", metavar="NAME", help="in a COCO file, the one category to take")
    add("--whole-image", action="store_true", help="take each image or frame as one box")

    add = parser.add_argument_group("detector").add_argument
    add("--threshold", type=float, default=0.6, help="the lowest score of a face; default: 0.6")
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--max-faces", type=int, metavar="N", help="keep the N largest faces")
    add("--detector", type=Path, metavar="FILE", help="a YuNet .onnx file to use")

    add = parser.add_argument_group("video").add_argument
    add("--smoothing", type=float, default=1.0, help="0 for none; default: 1")
    add("--detect-every", type=int, default=15, metavar="N", help="in frames; default: 15")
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
    if args.max_frames is not None and args.max_frames < 1:
        raise ValueError(f"--max-frames must be 1 or more; got {args.max_frames}")
    if args.jobs < 1:
        raise ValueError(f"--jobs must be 1 or more; got {args.jobs}")
    form = args.format or _format(args.out)
    job = _Job(args)
    if args.camera is None:
        folders = [folder for folder in (args.draw, args.crops) if folder]
        sources = find_sources(args.inputs, folders, job.fail, job.skip)
    else:
        sources = [Source.camera(args.camera)]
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
        job.crops.protect(sources)
    if form not in _FOR_VIDEO and any(source.is_video for source in sources):
        raise ValueError(
            f"The {form} format has no frames; a video needs one of {', '.join(_FOR_VIDEO)}"
        )
    if job.tracker:
        _ = job.landmarker.detector.yunet  # If it cannot load, that is no fault of each file.

    planned = [Picture(source.path, source.name, (0, 0), ()) for source in sources]
    urls = {one.path: public_url(one.origin) for one in sources if isinstance(one.origin, str)}
    out = Output(args.out, job.markup, args.overwrite, planned, predicting=True, urls=urls)
    out.depth = job.markup.name in job.landmarker.info.depth
    staged = args.out and (partial_path(args.out) if one_file else args.out / STAGING)
    try:
        with open_labels(form, out) as write:
            job.predict(sources, drawings, write)
            if not job.images:  # An empty file must not replace a good one.
                raise _NothingReadError
    except _NothingReadError:
        if one_file:
            staged.unlink()
    except KeyboardInterrupt:
        if staged:
            place = staged if staged.exists() else args.out
            print(f"mmdvln: the results so far are in {place}", file=sys.stderr)
        raise
    if not args.quiet:
        rest = {"failed": job.failures, "skipped": job.skipped, "without a box": job.unboxed}
        notes = "".join(f"; {count} {what}" for what, count in rest.items() if count)
        print(f"{job.faces} face(s) in {job.images} image(s) or frame(s){notes}", file=sys.stderr)
    if job.rejected and not (args.quiet and job.faces):
        print(
            f"mmdvln: in {job.rejected} image(s) or frame(s) the detector saw a face, but every "
            f"fit of {args.model} was rejected for its low scores. Train it for longer, or keep "
            "such fits with --threshold 0.25. With --boxes or --whole-image, none is rejected.",
            file=sys.stderr,
        )
    return 1 if job.failures else 0


class _NothingReadError(Exception):
    pass


class _OutputError(OSError):
    """The results cannot be written, so going on to the next input is pointless."""


@dataclass(frozen=True)
class _Photographer:
    """All the work on one image, in whichever process."""

    landmarker: Landmarker
    markup: str | None
    threads: int
    overwrite: bool
    crops: Crops | None
    whole_image: bool

    def find(self, image: np.ndarray, boxes: Boxes | None = None) -> list[Face]:
        boxes = Boxes.whole(image) if self.whole_image else boxes
        if boxes is None:
            return self.landmarker(image, markup=self.markup)
        return self.landmarker(image, boxes.corners, self.markup, refine=boxes.rough)

    def __call__(self, task: tuple[Source, Path | None, Boxes | None]) -> _Result:
        source, drawing, boxes = task
        cv2.setNumThreads(self.threads or -1)
        image = read_image(source.path)
        try:
            faces, rejected = _noting_rejection(partial(self.find, image, boxes))
        except ValueError as error:
            raise ValueError(f"{source.path}: {error}") from error
        try:
            if drawing:
                claim(drawing, self.overwrite)
                write_image(drawing, draw_faces(image, faces))
            if self.crops:
                self.crops.write(source, image, faces)
        except (OSError, ValueError) as error:
            return _Result.of(image, faces, rejected, error)
        return _Result.of(image, faces, rejected)


def _noting_rejection(find: Callable[[], list[Face]]) -> tuple[list[Face], bool]:
    """The faces, and whether there are none because every fit was rejected."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RejectedFitsWarning)
        faces = find()
    return faces, any(warning.category is RejectedFitsWarning for warning in caught)


class _Result(NamedTuple):
    """A picture's size and faces.

    Attributes:
        rejected: Whether the detector saw faces, and every fit was rejected.
        error: Why a drawing or a crop of it was not written.
    """

    size: tuple[int, int]
    faces: list[dict[str, Any]]
    rejected: bool
    error: Exception | None

    @classmethod
    def of(
        cls,
        image: np.ndarray,
        faces: Sequence[Face],
        rejected: bool,
        error: Exception | None = None,
    ) -> _Result:
        size = image.shape[1], image.shape[0]
        return cls(size, [face.to_dict() for face in faces], rejected, error)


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
            check_channels=False,
        )
        self.query = self.landmarker.locator(args.markup).query
        self.markup = self.query.markup
        self.labels: LabelledBoxes | None = None
        self.tracker: Tracker | None = None
        if not (args.boxes or args.whole_image):
            if not self.query.is_face:
                raise ValueError(
                    f"{args.model}: {self.markup.name} is not a markup of faces, and the detector "
                    "finds only those. Add --boxes LABELS, or --whole-image."
                )
            options = {"smoothing": args.smoothing, "detect_every": args.detect_every}
            self.tracker = Tracker(self.landmarker, args.markup, **options)
        cv2.setNumThreads(args.threads or -1)
        self.crops = args.crops and Crops(args.crops, args.margin, args.overwrite)
        self.photographer = _Photographer(
            self.landmarker, args.markup, args.threads, args.overwrite, self.crops, args.whole_image
        )
        self.images = self.faces = self.failures = self.skipped = self.rejected = self.unboxed = 0

    def fail(self, error: Exception) -> None:
        from tqdm import tqdm

        self.failures += 1
        tqdm.write(f"mmdvln: {error}", file=sys.stderr)

    def skip(self, path: Path) -> None:
        self.skipped += 1
        if not self.args.quiet:
            print(f"mmdvln: skipped {path}: not an image or video that we read", file=sys.stderr)

    def predict(
        self, sources: Sequence[Source], drawings: Sequence[Path | None], write: Write
    ) -> None:
        args, tasks = self.args, list(zip(sources, drawings, strict=True))
        photos = [
            (source, drawing, self.labels.of(source) if self.labels else None)
            for source, drawing in tasks
            if not source.is_video
        ]
        self.unboxed = sum(boxes is not None and not boxes.corners for *_, boxes in photos)
        job = self.photographer
        with (
            closing(in_order(job, photos, max(min(args.jobs, len(photos)), 1))) as answers,
            _progress(tasks, args.quiet or len(sources) == 1, unit="file") as progress,
        ):
            for source, drawing in progress:
                answer = None if source.is_video else next(answers)
                try:
                    if answer:
                        self._record(write, source, answer())
                    else:
                        self._video(source, drawing, write, last=source is sources[-1])
                except (BrokenPipeError, _OutputError):
                    raise
                except (OSError, ValueError) as error:
                    self.fail(error)
                except (MemoryError, cv2.error) as error:  # OpenCV's own, for want of memory
                    self.fail(ValueError(f"{source.path}: too large for the free memory ({error})"))

    def _video(self, source: Source, drawing: Path | None, write: Write, last: bool) -> None:
        args = self.args
        if self.tracker:
            self.tracker.reset()
        with ExitStack() as stack:
            video = VideoReader(source.origin, timeout=args.timeout, retries=args.retries)
            stack.enter_context(video)
            if drawing:
                claim(drawing, args.overwrite)
                staged = stack.enter_context(replacing(drawing, keep=True))
                film = stack.enter_context(VideoWriter(staged, video.fps, video))
            total = min(filter(None, (video.length, args.max_frames)), default=None)
            frames = islice(video, args.max_frames)
            progress = _progress(frames, args.quiet, total=total, unit="frame", delay=1)
            try:
                for frame in stack.enter_context(progress):
                    faces, rejected = _noting_rejection(partial(self._in_frame, frame))
                    self._record(write, source, _Result.of(frame.image, faces, rejected), frame)
                    if drawing:
                        film.write(draw_faces(frame.image, faces), frame.time)
                    if self.crops:
                        self.crops.write(source, frame.image, faces, frame.number)
            except KeyboardInterrupt:
                if not (video.live and last):  # It is how a live run ends.
                    raise

    def _in_frame(self, frame: Frame) -> list[Face]:
        if self.tracker:
            return self.tracker(frame.image, time=frame.time)
        return self.photographer.find(frame.image)

    def _record(
        self, write: Write, source: Source, result: _Result, frame: Frame | None = None
    ) -> None:
        found = [LabelledFace.predicted(source.path, face, self.markup) for face in result.faces]
        picture = Picture(source.path, source.name, result.size, found)
        if frame:
            picture = picture._replace(frame=frame.number, time=round(frame.time, 4))
        try:
            write(picture)
        except (BrokenPipeError, FileExistsError):
            raise
        except OSError as error:
            raise _OutputError(error) from error
        self.images += 1
        self.faces += len(found)
        self.rejected += result.rejected
        if result.error:
            raise result.error


def _progress(items: Iterable[Any], hidden: bool, **options: Any) -> AbstractContextManager[Any]:
    if hidden:
        return nullcontext(items)
    from tqdm import tqdm  # Here, because it is a tenth of the time to a first result.

    return tqdm(items, **options)


def _format(out: Path | None) -> str:
    try:
        return "jsonl" if out is None else format_for(out)
    except ValueError as error:
        raise ValueError(f"{error}; for pictures use --draw") from None
