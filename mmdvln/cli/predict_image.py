"""What ``mmdvln predict`` does with one image. A worker process can be given all of it."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.cli.given_boxes import Boxes, whole_image
from mmdvln.cli.pictures import Crops, Saver
from mmdvln.cli.results import Result
from mmdvln.cli.sources import Source
from mmdvln.media import read_image
from mmdvln.runtime.detection.finding import RejectedFitsWarning
from mmdvln.runtime.drawing import draw_faces
from mmdvln.runtime.face import Face
from mmdvln.runtime.landmarker import Landmarker


class Task(NamedTuple):
    """An input, the place for its drawn copy, and the boxes that labels give it."""

    source: Source
    drawing: Path | None
    boxes: Boxes | None

    def stamp(self) -> str:
        """Changes if the file or its boxes do, or the name that its outputs get."""
        state: list[object] = [self.source.name.as_posix(), self.boxes]
        with suppress(OSError):  # Reading it will say what is wrong.
            found = self.source.path.stat()
            state += [found.st_size, found.st_mtime_ns]
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]


class Answer(NamedTuple):
    """A photo's result, the drawing and crops that were made of it, and why some were not."""

    result: Result
    made: list[Path]
    error: Exception | None = None


@dataclass(frozen=True)
class ImagePredictor:
    """All the work on one image, in whichever process."""

    landmarker: Landmarker
    markup: str | None
    threads: int
    save: Saver
    crops: Crops | None
    whole_image: bool
    refine: bool | None
    also: Sequence[str]

    def find(self, image: np.ndarray, boxes: Boxes | None = None) -> list[Face]:
        boxes = whole_image(image) if self.whole_image else boxes
        if boxes is None:
            return self.landmarker(image, markup=self.markup)
        return self.landmarker(image, boxes, self.markup, refine=self.refine)

    def __call__(self, task: Task) -> Answer:
        source, drawing, boxes = task
        cv2.setNumThreads(self.threads or -1)
        image = read_image(source.path)
        try:
            faces, rejected = noting_rejection(partial(self.find, image, boxes))
        except ValueError as error:
            raise ValueError(f"{source.path}: {error}") from error
        result, made = result_of(image, faces, rejected, self.also), []
        try:
            if drawing:
                self.save(drawing, draw_faces(image, faces))
                made.append(drawing)
            if self.crops:
                made += self.crops.write(source, image, faces)
        except (OSError, ValueError) as error:
            return Answer(result, made, error)
        return Answer(result, made)


def noting_rejection(find: Callable[[], list[Face]]) -> tuple[list[Face], bool]:
    """The faces, and whether there are none because every fit was rejected."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RejectedFitsWarning)
        faces = find()
    return faces, any(warning.category is RejectedFitsWarning for warning in caught)


def result_of(
    image: np.ndarray, faces: Sequence[Face], rejected: bool, also: Sequence[str]
) -> Result:
    """What is stored of an image or a frame."""
    return Result(
        (image.shape[1], image.shape[0]), [face.to_dict(also) for face in faces], rejected
    )
