"""How ``mmdvln predict`` goes through its inputs, past those that fail."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from mmdvln.cli.given_boxes import LabelledBoxes
from mmdvln.cli.pictures import Crops, Saver
from mmdvln.cli.predict_image import ImagePredictor, Task, noting_rejection, result_of
from mmdvln.cli.results import OutputError, Result, Results
from mmdvln.cli.sources import Source
from mmdvln.cli.workers import in_order
from mmdvln.files.writing import claim, claiming
from mmdvln.labels.output import real_place
from mmdvln.media import VideoReader, VideoWriter
from mmdvln.media.video import Frame
from mmdvln.runtime.drawing import draw_faces
from mmdvln.runtime.face import Face
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.tracker import Tracker


class Job:
    """The model, the tracker and the counts of one run."""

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
            field_of_view=args.field_of_view,
        )
        self.query = self.landmarker.locator(args.markup).query
        self.markup, self.also = self.query.markup, args.also or ()
        self.landmarker.locator(args.markup).require(self.also)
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
        save = Saver(args.overwrite, args.resume)
        self.crops = args.crops and Crops(args.crops, args.margin, save)
        refine = True if args.whole_image and args.refine is None else args.refine
        self.predictor = ImagePredictor(
            self.landmarker,
            args.markup,
            args.threads,
            save,
            self.crops,
            args.whole_image,
            refine,
            self.also,
        )
        self.failures = self.skipped = self.unboxed = 0

    def fail(self, error: Exception) -> None:
        from tqdm import tqdm

        self.failures += 1
        tqdm.write(f"mmdvln: {error}", file=sys.stderr)

    def skip(self, path: Path) -> None:
        self.skipped += 1
        if not self.args.quiet:
            print(f"mmdvln: skipped {path}: not an image or video that we read", file=sys.stderr)

    def predict(
        self, sources: Sequence[Source], drawings: Sequence[Path | None], results: Results
    ) -> None:
        args = self.args
        tasks = [
            Task(source, drawing, self.labels.of(source) if self.labels else None)
            for source, drawing in zip(sources, drawings, strict=True)
        ]
        self.unboxed = sum(boxes is not None and not boxes for *_, boxes in tasks)
        stamps = {task.source: task.stamp() for task in tasks}
        done = {source for source in sources if results.has(source, stamps[source])}
        photos = [task for task in tasks if not (task.source.is_video or task.source in done)]
        old_crops = self.crops.existing(sources) if self.crops and args.overwrite else {}
        processes = max(min(args.jobs, len(photos)), 1)
        with (
            closing(in_order(self.predictor, photos, processes)) as answers,
            _progress(tasks, args.quiet or len(sources) == 1, unit="file") as progress,
        ):
            for source, drawing, _ in progress:
                answer = None if source.is_video or source in done else next(answers)
                add, old = (
                    partial(results.add, source, stamps[source]),
                    old_crops.get(source, set()),
                )
                try:
                    if source in done:
                        results.replay(source)
                        continue
                    if answer:
                        result, made, unsaved = answer()
                        add(result)
                        if unsaved:
                            self.fail(unsaved)
                            continue
                    else:
                        made = self._video(source, drawing, add, old, last=source is sources[-1])
                    for gone in old - set(map(real_place, made)):
                        gone.unlink(missing_ok=True)
                    results.finish(source, made)
                except (BrokenPipeError, OutputError):
                    raise
                except (OSError, ValueError) as error:
                    self.fail(error)
                    results.fail(source)
                except (MemoryError, cv2.error) as error:  # OpenCV's own, for want of memory
                    self.fail(ValueError(f"{source.path}: too large for the free memory ({error})"))
                    results.fail(source)

    def _video(
        self,
        source: Source,
        drawing: Path | None,
        add: Callable[[Result], None],
        old_crops: set[Path],
        last: bool,
    ) -> list[Path]:
        """Go through the frames, and return the drawing and the crops that were made.

        Args:
            old_crops: An earlier run's. Each that is written again is taken out of it.
        """
        args, made = self.args, [drawing] if drawing else []
        if self.tracker:
            self.tracker.reset()
        with ExitStack() as stack:
            video = VideoReader(source.origin, timeout=args.timeout, retries=args.retries)
            stack.enter_context(video)
            if drawing:
                staged = stack.enter_context(
                    claiming(drawing, args.overwrite, keep=True, resuming=args.resume)
                )
                claim(staged, args.overwrite or args.resume)
                film = stack.enter_context(VideoWriter(staged, video.fps, video))
            total = min(filter(None, (video.length, args.max_frames)), default=None)
            frames = islice(video, args.max_frames)
            progress = _progress(frames, args.quiet, total=total, unit="frame", delay=1)
            try:
                for frame in stack.enter_context(progress):
                    faces, rejected = noting_rejection(partial(self._in_frame, frame))
                    result = result_of(frame.image, faces, rejected, self.also)
                    add(result._replace(frame=frame.number, time=round(frame.time, 4)))
                    if drawing:
                        film.write(draw_faces(frame.image, faces), frame.time)
                    if self.crops:
                        crops = self.crops.write(source, frame.image, faces, frame.number)
                        old_crops.difference_update(map(real_place, crops))
                        made += [] if video.live else crops  # That list would have no end.
            except KeyboardInterrupt:
                if not (video.live and last):  # It is how a live run ends.
                    raise
        return made

    def _in_frame(self, frame: Frame) -> list[Face]:
        if self.tracker:
            return self.tracker(frame.image, time=frame.time)
        return self.predictor.find(frame.image)


def _progress(items: Iterable[Any], hidden: bool, **options: Any) -> AbstractContextManager[Any]:
    if hidden:
        return nullcontext(items)
    from tqdm import tqdm  # Here, because it is a tenth of the time to a first result.

    return tqdm(items, **options)
