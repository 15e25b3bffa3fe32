"""Labelled faces in memory, and what a model or dlib makes of them."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.boxes import best_match
from benchmarks.peers import Dlib, DlibBoxes
from mmdvln import Face, Landmarker, geometry
from mmdvln.labels import LabelledFace, read_faces
from mmdvln.media import read_image
from mmdvln.scoring.measures import face_errors

# Each markup's dataset: its folder, and its name in tables.
SETS = {
    "ibug68": ("300w", "300-W"),
    "merl68": ("merl_rav", "MERL-RAV"),
    "wflw98": ("wflw", "WFLW"),
    "scut86": ("scut86", "SCUT-FBP5500"),
    "helen194": ("helen194", "HELEN"),
    "cfp30": ("cfp", "CFP"),
    "mtfl5": ("mtfl", "MTFL"),
}


@dataclass(frozen=True, eq=False)
class Sample:
    """A BGR image and one face's true points in it, which ``label`` has for the unchanged image."""

    image: np.ndarray
    points: np.ndarray
    label: LabelledFace

    @property
    def box(self) -> np.ndarray:
        """The box of the points that have a position."""
        return geometry.tight_box(self.points).astype(np.float64)

    @property
    def side(self) -> float:
        """The box's longer side."""
        return float((self.box[2:] - self.box[:2]).max())

    def scaled(self, factor: float) -> Sample:
        """The same face in a resized image."""
        how = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
        image = cv2.resize(self.image, None, fx=factor, fy=factor, interpolation=how)
        return replace(self, image=image, points=(self.points + 0.5) * factor - 0.5)

    def turned(self, degrees: float, size: tuple[int, int]) -> Sample:
        """The same face turned anticlockwise, at the centre of an image of (width, height)."""
        centre = (self.box[:2] + self.box[2:]) / 2
        matrix = np.array(cv2.getRotationMatrix2D(centre.tolist(), degrees, 1), np.float64)
        matrix[:, 2] += (np.array(size) - 1) / 2 - centre
        image = cv2.warpAffine(
            self.image, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        return replace(self, image=image, points=geometry.transform(self.points, matrix))


def load(
    folder: Path, split: str, limit: int | None = None, markup: str | None = None
) -> list[Sample]:
    """A split's faces, or ``limit`` of them evenly spaced."""
    faces = read_faces(folder, split, markup=markup)
    chosen = np.linspace(0, len(faces), min(limit or len(faces), len(faces)), endpoint=False)
    return [Sample(read_image(f.image), f.points, f) for f in (faces[int(i)] for i in chosen)]


def load_set(args: argparse.Namespace, markup: str) -> list[Sample]:
    """The faces labelled in a markup. MTFL has no test faces, so it gives its validation ones."""
    split = "val" if markup == "mtfl5" else args.split
    return load(args.data / SETS[markup][0], split, args.limit)


def open_dlib(args: argparse.Namespace) -> DlibBoxes | None:
    """dlib with its kind of box learnt from training faces, if it is among the peers."""
    if "dlib" not in args.peers:
        return None
    examples = load(args.data / "300w", "train", 150)
    return DlibBoxes(Dlib(args.dlib_model), [(s.image, s.points) for s in examples])


def from_box(find: Landmarker, samples: Sequence[Sample], markup: str) -> list[Face]:
    """Each face from its true box."""
    return [find(sample.image, [sample.box], markup, refine=False)[0] for sample in samples]


def from_detector(find: Landmarker, samples: Sequence[Sample], markup: str) -> list[Face | None]:
    """Each face from the image alone; ``None`` where it is missed."""
    matched = []
    for sample in samples:
        faces = find(sample.image, markup=markup)
        known = np.isfinite(sample.points).all(axis=1)
        shapes = [f.points[known] if len(f.points) == len(known) else f.points for f in faces]
        index = best_match([geometry.tight_box(shape) for shape in shapes], sample.box)
        matched.append(None if index is None else faces[index])
    return matched


def from_dlib(dlib: DlibBoxes, samples: Sequence[Sample]) -> list[np.ndarray]:
    """dlib's points for each face."""
    return [dlib.points(sample.image, sample.points) for sample in samples]


def errors(
    answers: Sequence[Face | np.ndarray | None], samples: Sequence[Sample], norm: str
) -> np.ndarray:
    """Each face's error; NaN for one that was missed."""
    truth = np.array([sample.points for sample in samples])
    missed = np.array([answer is None for answer in answers])
    points = np.zeros(truth.shape)
    points[~missed] = np.reshape(
        [a.points if isinstance(a, Face) else a for a in answers if a is not None],
        (-1, *truth.shape[1:]),
    )
    return np.where(missed, np.nan, face_errors(points, truth, samples[0].label.markup, norm))


def subsets(samples: Sequence[Sample]) -> np.ndarray:
    """The name of each face's part of its set."""
    return np.array([sample.label.subset for sample in samples])
