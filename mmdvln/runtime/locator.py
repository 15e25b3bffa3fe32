"""From places in images to points: one pass of the network, or passes until the crop fits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.labels.face import FROM_MESH
from mmdvln.runtime.head.placing import FIELD_OF_VIEW, Camera
from mmdvln.runtime.model import Model
from mmdvln.runtime.query import Estimate, Query, View

_BATCH = 16  # Larger batches are no faster on a CPU, and their memory is never given back.
MOST_PASSES = 4
SETTLED = (0.05, 10.0)  # Shift as a share of the side, and roll: well inside the training jitter.
_SNUG = (0.02, 10.0)  # The same, from a caller's box, which is often loose and shrinks slowly.
FAIR = (0.1, 25.0)  # The same, for a crop whose answer is still worth averaging in.
AGREED = 0.03
REACH = 0.75  # An answer further from the start is no face, or somebody else's.
_DOUBT = 0.6  # Below this confidence a face may be tilted further than the network can see.
_OTHER_ROLLS = (-60.0, 60.0, -120.0, 120.0, 180.0)
_CLEAR_GAIN = 0.15


class Locator:
    """Runs one query. Each method takes, for every face, its BGR image and where it is."""

    def __init__(
        self, model: Model, markup: str | None = None, field_of_view: float = FIELD_OF_VIEW
    ) -> None:
        self.model, self.field_of_view = model, field_of_view
        self.query = Query(model.info, model.markup(markup).name)
        self._outputs = model.info.outputs
        self._size = np.array(self.query.cropper.size, np.float32)
        self.mirrors = model.info.decision == "caller" and self.query.standard_side is not None

    def once(self, images: Sequence[np.ndarray], places: Sequence[Placement]) -> list[Estimate]:
        """One pass over each face."""
        cropper, estimates = self.query.cropper, []
        for start in range(0, len(places), _BATCH):
            batch = places[start : start + _BATCH]
            matrices = [cropper.matrix(place) for place in batch]
            crops = [cropper.cut(images[start + i], matrix) for i, matrix in enumerate(matrices)]
            found = self.read(crops)
            for index, matrix in enumerate(matrices):
                points = geometry.transform(found["points"][index] * self._size, matrix)
                mirror = float(found["mirror"][index]) if "mirror" in found else None
                quality = float(found["quality"][index]) if "quality" in found else None
                depth = None
                if self.query.has_depth:
                    depth = found["depth"][index] * np.float64(cropper.width(batch[index]))
                height, width = images[start + index].shape[:2]
                camera = Camera(width, height, self.field_of_view)
                view = View(crops[index], camera, partial(self._mesh, crops[index], batch[index]))
                scores = found["scores"][index]
                estimates.append(Estimate(points, scores, mirror, depth, quality, view))
        return estimates

    @cached_property
    def mesh_rows(self) -> np.ndarray | None:
        """The rows of ``mesh478``, if the model has it with depth and the query is of a face."""
        info = self.model.info
        has_mesh = self.query.is_face and "mesh478" in info.depth
        return np.array(info.rows("mesh478"), np.int64) if has_mesh else None

    def require(self, measures: Iterable[str]) -> None:
        """Raise if some of these measures need the mesh, and there is none."""
        if (wanted := set(measures) & set(FROM_MESH)) and self.mesh_rows is None:
            raise ValueError(
                f"{self.model.path}: {min(wanted)} needs a face and a model with mesh478, such as "
                "the shipped ones and those that are adapted from them"
            )

    def _mesh(self, crop: np.ndarray, place: Placement) -> np.ndarray | None:
        if self.mesh_rows is None:
            return None
        cropper = self.query.cropper
        found = dict(zip(self._outputs, self.model.run([crop], self.mesh_rows), strict=True))
        points = geometry.transform(found["points"][0] * self._size, cropper.matrix(place))
        return np.column_stack([points, found["depth"][0] * np.float64(cropper.width(place))])

    def read(self, crops: list[np.ndarray]) -> dict[str, np.ndarray]:
        """The model's outputs for some crops, by name, with any mirroring done."""
        found = dict(zip(self._outputs, self.model.run(crops, self.query.rows), strict=True))
        if self.mirrors:
            self._redo_mirrored(crops, found["points"], found["scores"], found["mirror"])
        return found

    def settle(
        self,
        images: Sequence[np.ndarray],
        places: Sequence[Placement],
        passes: int = 1,
        loose: bool = False,
        hopeless: Sequence[float] = (),
    ) -> list[Estimate]:
        """Crop again around each answer, at least ``passes`` times, until the crop stays put.

        Args:
            hopeless: For each place, the trust under which an answer is the last.
        """
        current, settled = list(places), _SNUG if loose else SETTLED
        history: list[list[tuple[Placement, Estimate]]] = [[] for _ in current]
        pending = list(range(len(current)))
        for done in range(1, MOST_PASSES + 1):
            answers = self.once([images[i] for i in pending], [current[i] for i in pending])
            moving = []
            for index, answer in zip(pending, answers, strict=True):
                history[index].append((current[index], answer))
                place = self.query.placement(answer.points)
                if (
                    places[index].near(place, REACH)
                    and (done < passes or not place.near(current[index], *settled))
                    and not (hopeless and self.query.trust(answer) < hopeless[index])
                ):
                    current[index] = place
                    moving.append(index)
            pending = moving
            if not pending:
                break
        return [self._blend(tries) for tries in history]

    def search(
        self, images: Sequence[np.ndarray], places: Sequence[Placement], loose: bool = False
    ) -> list[Estimate]:
        """Settle from rough places, and try other rolls for the faces that stay in doubt."""
        if not self.query.is_face:  # Its network was trained on a detector's kind of box.
            return self.once(images, places)
        estimates = self.settle(images, places, passes=2, loose=loose)
        if not self.query.guided:
            return estimates
        confidence = self.query.confidence
        for index, (image, place) in enumerate(zip(images, places, strict=True)):
            before = confidence(estimates[index])
            if before < _DOUBT:
                starts = [place._replace(roll=place.roll + roll) for roll in _OTHER_ROLLS]
                tries = self.once([image] * len(starts), starts)
                best = max(range(len(starts)), key=lambda i: confidence(tries[i]))
                (other,) = self.settle([image], [starts[best]], passes=2)
                if confidence(other) > before + _CLEAR_GAIN:
                    estimates[index] = other
        return estimates

    def _blend(self, tries: Sequence[tuple[Placement, Estimate]]) -> Estimate:
        """The last answer, averaged with earlier ones that had a fair crop and agree with it."""
        *earlier, (_, last) = tries
        if not earlier:
            return last
        final = self.query.placement(last.points)
        points = [
            answer.points
            for place, answer in earlier
            if final.near(place, *FAIR)
            and np.abs(answer.points - last.points).mean() < AGREED * final.side
        ]
        return last._replace(points=np.mean([last.points, *points], axis=0))

    def _redo_mirrored(
        self, crops: list[np.ndarray], points: np.ndarray, scores: np.ndarray, mirror: np.ndarray
    ) -> None:
        """Replace, in place, a one-sided markup's answers for faces that look the other way."""
        chosen = np.flatnonzero(mirror > 0.5)
        if len(chosen):
            count, size = self.query.count, self._size
            flip = list(self.query.markup.flip or range(count))
            again, scored, *_ = self.model.run(
                [cv2.flip(crops[index], 1) for index in chosen], self.query.rows[:count]
            )
            points[chosen, :count] = geometry.mirror_points(again * size, size[0], flip) / size
            points[chosen, :count] += self.model.info.mirror_offsets.get(self.query.markup.name, 0)
            scores[chosen, :count] = scored[:, flip]
