"""Ask a teacher about several views of each face, and keep the mean of answers that agree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.markups import Markup
from mmdvln.runtime.detection.detector import same_face
from mmdvln.workflows.teacher.teacher import TeacherError

_SIZE = 384
# A view's side over the face's, its roll from upright, and whether it is mirrored.
_VIEWS = (
    *((1.6, 0, True), (1.45, -8, False), (1.75, 8, True), (1.5, 12, False)),
    *((1.9, -4, False), (1.35, -12, True), (2.1, 4, True), (1.65, 16, False)),
)
_SPARE = 2  # Views that stand in for those in which the face is not found.
_LIGHT = 0.4  # A darker face is brightened to this mean level.


class Labels(NamedTuple):
    """An image's ``faces``, the largest first, and how many more were ``dropped``."""

    faces: list[np.ndarray]
    dropped: int


@dataclass(frozen=True)
class Labeller:
    """Labels BGR images.

    Attributes:
        find: The teacher.
        views: How many answers a label is the mean of, with the one that found the face.
        tolerance: How far those may lie from their mean, on average and over the box's diagonal.
    """

    find: Callable[[np.ndarray], list[np.ndarray]]
    markup: Markup
    views: int = 4
    tolerance: float = 0.01

    def __call__(self, image: np.ndarray, most: int | None = None) -> Labels:
        sightings = sorted(next(filter(None, self._searches(image)), []), key=_side, reverse=True)
        faces: list[np.ndarray] = []
        dropped = 0
        for sighting in sightings:
            if len(faces) == most or any(same_face(_place(sighting), _place(f)) for f in faces):
                continue
            if (face := self._agree(image, sighting)) is None:
                dropped += 1
            else:
                faces.append(face)
        return Labels(faces, dropped)

    def _searches(self, image: np.ndarray) -> Iterator[list[np.ndarray]]:
        """The image as it is, and then from further off, for a face that fills it."""
        yield self._ask(image)
        if self.views > 1:
            whole = Placement.around((0, 0, image.shape[1] - 1, image.shape[0] - 1))
            for padding, mirror in ((1.5, False), (1.2, True), (2.0, True)):
                yield self._look(image, whole, padding, mirror)

    def _agree(self, image: np.ndarray, sighting: np.ndarray) -> np.ndarray | None:
        answers, place = [sighting], _place(sighting)
        upright = self._roll(sighting)
        for padding, roll, mirror in _VIEWS[: self.views - 1 + _SPARE]:
            if len(answers) < self.views:
                found = self._look(image, place._replace(roll=upright + roll), padding, mirror)
                answers += [face for face in found if same_face(_place(face), place)][:1]
        shapes = np.array(answers)
        x0, y0, x1, y1 = geometry.tight_box(sighting[:, :2])
        limit = self.tolerance * math.hypot(x1 - x0, y1 - y0)
        shapes = shapes[_distances(shapes, np.median(shapes, axis=0)) <= 2 * limit]
        if len(shapes) <= self.views / 2:
            return None
        mean = shapes.mean(axis=0)
        return mean if _distances(shapes, mean).mean() <= limit else None

    def _look(
        self, image: np.ndarray, place: Placement, padding: float, mirror: bool
    ) -> list[np.ndarray]:
        """The faces in one view, back in the image's pixels."""
        mirror = mirror and self.markup.flip is not None
        matrix = geometry.crop_matrix(place.box, _SIZE, padding, place.roll, mirror)
        view = _brightened(geometry.crop(image, matrix, _SIZE))
        # Past the photo's edge it is black: streaks of repeated pixels hide faces from detectors.
        inside = geometry.covered(image.shape, matrix, _SIZE)
        faces = self._ask(cv2.copyTo(view, inside))
        for face in faces:
            face[:, :2] = geometry.transform(face[:, :2], matrix)
            face[:, 2:] *= place.side * padding / _SIZE
        return [face[list(self.markup.flip or ())] for face in faces] if mirror else faces

    def _ask(self, image: np.ndarray) -> list[np.ndarray]:
        faces = self.find(image)
        if wrong := {len(face) for face in faces} - {self.markup.num_points}:
            raise TeacherError(f"The teacher gives {wrong.pop()} points, not {self.markup}")
        return faces

    def _roll(self, face: np.ndarray) -> float:
        if self.markup.side_points is None:
            return 0.0
        top, bottom = (face[list(group), :2].mean(axis=0) for group in self.markup.side_points[:2])
        return math.degrees(math.atan2(top[0] - bottom[0], bottom[1] - top[1]))


def _brightened(view: np.ndarray) -> np.ndarray:
    middle = slice(_SIZE // 3, -_SIZE // 3)
    level = max(float(view[middle, middle].mean()) / 255, 0.02)
    if level >= _LIGHT:
        return view
    curve = np.linspace(0, 1, 256) ** (math.log(_LIGHT) / math.log(level))
    return cv2.LUT(view, np.round(255 * curve).astype(np.uint8))


def _distances(shapes: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.linalg.norm((shapes - centre)[..., :2], axis=2).mean(axis=1)


def _place(face: np.ndarray) -> Placement:
    return Placement.around(geometry.tight_box(face[:, :2]))


def _side(face: np.ndarray) -> float:
    return _place(face).side
