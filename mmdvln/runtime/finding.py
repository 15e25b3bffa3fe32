"""From an image to its faces: a detector's guesses, fitted, and kept if they are faces."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.geometry import Placement
from mmdvln.runtime.boxes import FindBoxes, ask
from mmdvln.runtime.detector import Detector, same_face
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.model import WEIGHTS
from mmdvln.runtime.pose import Pose
from mmdvln.runtime.query import Estimate

# A detection's evidence is its score plus this much of its fit's quality.
_QUALITY_WEIGHT = 0.55
# By how much the evidence must pass the threshold, for an image's first face and for the others.
# Animals pass for people where there are none, and people look away where there are several.
_FIRST_MARGIN, _MARGIN = 0.34, 0.22
SURE = 0.75  # With this confidence a fit needs no second opinion.
_SURE_SCORE = 0.88  # Nor does a detection with this score, so a weak model still gets its faces.
_PROFILE = 50.0  # Beyond this yaw the detector often misses a face in a small crop.
_ALL = 1 << 30


class RejectedFitsWarning(UserWarning):
    """The detector saw faces, and a model of the user's own fitted none of them well enough."""


class Found(NamedTuple):
    """A fitted face, its placement, and the detector's score if there is one."""

    estimate: Estimate
    place: Placement
    score: float | None


class Finder:
    """Finds the faces of BGR images for one markup.

    Args:
        own: The caller's detector, in place of ours. Its boxes are taken to be faces.
        channels: The order in which that one takes an image.
    """

    def __init__(
        self, locator: Locator, detector: Detector, own: FindBoxes | None, channels: str
    ) -> None:
        self.locator, self.detector, self.own, self._channels = locator, detector, own, channels

    def __call__(
        self, image: np.ndarray, thorough: bool = True, known: Sequence[Placement] = ()
    ) -> list[Found]:
        """The faces other than the ``known`` ones, the largest first."""
        query = self.locator.query
        if self.own is not None:
            shown = cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if self._channels == "rgb" else image
            guesses = ask(self.own, shown, query.cropper)
            smallest = self.detector.min_face or 0
            return self.fit(image, [one for one in guesses if one[1].side >= smallest], known)
        if not query.is_face:
            raise ValueError(
                f"{self.locator.model.path}: {query.markup.name} is not a markup of faces, and the "
                "detector finds only those. Pass boxes, or a detector of your own."
            )
        detected = False
        for detections in self.detector.looks(image, thorough):
            found = self.fit(image, detections, known, doubt=True)
            if known or any(self._convinces(image, face) for face in found):
                return found
            detected = detected or bool(detections)
        if detected and self.locator.model.path.parent != WEIGHTS:
            warnings.warn(
                f"{self.locator.model.path}: the detector saw a face, but every fit was rejected "
                "for its low scores. To keep such fits, pass boxes or set threshold=0.25.",
                RejectedFitsWarning,
                stacklevel=2,
            )
        return []

    def fit(
        self,
        image: np.ndarray,
        guesses: Iterable[tuple[float | None, Placement]],
        known: Sequence[Placement] = (),
        doubt: bool = False,
    ) -> list[Found]:
        """Fit scored places in order until there are enough faces, each of them once."""
        found: list[Found] = []
        taken = list(known)
        waiting = [one for one in guesses if not any(same_face(one[1], other) for other in known)]
        while waiting and (room := (self.detector.max_faces or _ALL) - len(taken)) > 0:
            batch, waiting = waiting[:room], waiting[room:]
            starts = [start for _, start in batch]
            estimates = self.locator.search([image] * len(batch), starts, loose=not doubt)
            for (score, _), estimate in zip(batch, estimates, strict=True):
                place = self.locator.query.placement(estimate.points)
                # Two guesses can settle on one face, while two bodies or hands may well overlap.
                if self.locator.query.is_face and any(same_face(place, other) for other in taken):
                    continue
                if not doubt or self.passes(estimate, score or 0.0):
                    found.append(Found(estimate, place, score))
                    taken.append(place)
        return found

    def passes(self, estimate: Estimate, score: float, margin: float = _MARGIN) -> bool:
        """Whether a detector's score and the fit together make a face."""
        lacking = self.detector.threshold + margin - score
        quality = lacking / _QUALITY_WEIGHT
        return score >= _SURE_SCORE or self.locator.query.reaches(estimate, quality)

    def _convinces(self, image: np.ndarray, face: Found) -> bool:
        """Whether a face shows that the image has people in it."""
        query, fit, score = self.locator.query, face.estimate, face.score or 0.0
        if query.confidence(fit) >= SURE:
            return True
        rotation = query.rotation(fit.points, fit.scores)
        in_profile = rotation is not None and abs(Pose.from_rotation(rotation).yaw) > _PROFILE
        if in_profile and self.passes(fit, score, _FIRST_MARGIN):
            return True
        score = (score + self.detector.confirm(image, face.place)) / 2
        return self.passes(fit, score, _FIRST_MARGIN)
