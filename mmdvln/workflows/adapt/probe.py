"""What a model sees in faces that are labelled in a markup which it need not know."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import spread, with_images
from mmdvln.markups import Markup
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.face import Face
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.model import Model

_FIT_FACES = 40


class Sighting(NamedTuple):
    """A face in the model's default markup, and the upright square that the network wants."""

    face: Face
    place: Placement


class Probe:
    """Runs a model on labelled faces. The labels only say which face is meant.

    Attributes:
        info: The model's metadata.
        is_face: Whether its default markup is of faces. Only markups of that kind are used.
    """

    def __init__(
        self, model: str | os.PathLike[str], threads: int = 1, detector: Path | None = None
    ) -> None:
        self.model = Model(model, threads)
        self.info = self.model.info
        self.is_face = self.info.default_markup not in self.info.not_faces
        self._own = [
            markup
            for markup in self.info.markups
            if markup.name not in self.info.derived
            and (markup.name not in self.info.not_faces) == self.is_face
        ]
        own = [markup.name for markup in self._own]
        self._guide = Locator(self.model, "ibug68" if "ibug68" in own else own[0])
        self._detector = Detector(detector, threads=threads)

    def box_fit(self, faces: Sequence[LabelledFace]) -> list[float]:
        """The typical :func:`geometry.fit_box` from these labels' boxes to the faces' own."""
        if not self.is_face:  # No detector can say, so they are framed as the model's own are.
            return list(self.info.box_fits.get(self._guide.query.markup.name, (0.0, 0.0, 1.0)))
        boxes, wanted = [], []
        for face, image in with_images(spread(faces, _FIT_FACES)):
            box = Placement.around(geometry.tight_box(face.points))
            near = [
                place
                for _, place in self._detector(image)
                if np.hypot(place.x - box.x, place.y - box.y) < 0.7 * place.side
                and box.side < 3 * place.side
            ]
            if near:
                start = min(near, key=lambda place: np.hypot(place.x - box.x, place.y - box.y))
                boxes.append(box.box)
                wanted.append(self.sight_from(image, start).place)
        fit = geometry.measure_fit(boxes, wanted) if boxes else [0.0, 0.0, 1.0]
        return [round(value, 3) for value in fit]

    def knows(self, markup: Markup) -> bool:
        """Whether the model has this markup."""
        return any(
            (m.name, m.num_points) == (markup.name, markup.num_points) for m in self.info.markups
        )

    def sight(self, image: np.ndarray, points: np.ndarray, fit: Sequence[float]) -> Sighting:
        """Find the face that some labels are on."""
        return self.sight_from(image, Placement.around(geometry.tight_box(points), fit))

    def sight_from(self, image: np.ndarray, start: Placement) -> Sighting:
        """Settle on the face at a rough place."""
        (found,) = self._guide.search([image], [start])
        query = self._guide.query
        return Sighting(Face.of(query, found), query.placement(found.points))

    def read(
        self, image: np.ndarray, places: Sequence[Placement], names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """``(P, R, 2)`` points and ``(P, R)`` scores of these markups, one after another."""
        if not any(name in self.info.standardized for name in names):
            cropper = self._guide.query.cropper
            rows = np.concatenate([self.info.rows(name) for name in names])
            matrices = [cropper.matrix(place) for place in places]
            found, scores, *_ = self.model.run([cropper.cut(image, m) for m in matrices], rows)
            pairs = zip(found * np.array(cropper.size, np.float32), matrices, strict=True)
            return np.array([geometry.transform(*pair) for pair in pairs]), scores
        points, scored = [], []
        for name in names:  # A locator mirrors the faces that a one-sided markup cannot take.
            locator = Locator(self.model, name)
            estimates = locator.once([image] * len(places), places)
            points.append([estimate.points[: locator.query.count] for estimate in estimates])
            scored.append([estimate.scores[: locator.query.count] for estimate in estimates])
        return np.concatenate(points, axis=1), np.concatenate(scored, axis=1)

    def sources(self, profile: bool) -> list[str]:
        """The markups to mix a new one from: those of its kind, if the model has any."""
        own = self._own
        one_sided = [m.name for m in own if m.profile or m.name in self.info.standardized]
        others = [m.name for m in own if m.name not in one_sided]
        return one_sided if (profile and one_sided) or not others else others


def around(place: Placement, count: int, rng: np.random.Generator) -> list[Placement]:
    """A placement, and others a little off it: ``count`` in all."""
    x, y, side, roll = place
    offsets = rng.normal(size=(count - 1, 4)) * (0.02 * side, 0.02 * side, 0.03 * side, 5)
    return [
        place,
        *(Placement(x + a, y + b, side + c, roll + d) for a, b, c, d in offsets.tolist()),
    ]
