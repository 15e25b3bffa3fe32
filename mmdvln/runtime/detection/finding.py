"""From an image to its faces: a detector's guesses, fitted, and kept if they are faces."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.geometry import Placement
from mmdvln.runtime.boxes import FindBoxes, ask
from mmdvln.runtime.detection.detector import Detector, same_face
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.model import WEIGHTS
from mmdvln.runtime.query import Estimate

FIT_WEIGHT = 0.4
"""The landmark network's share of a face's score. The rest is the detector's."""

POWER = 0.76
"""That mean is raised to this power, which puts the best balance at the default threshold."""

CANDIDATE = 0.5
"""The share of the threshold that the detector must give a place for it to be fitted."""

HOPELESS = 0.01
"""A candidate under the threshold gets no further pass once a fit is trusted less than this."""

RETRY, UPRIGHT = 0.8, 0.7
"""The detector takes many upside-down faces for upright ones. So a candidate with the first share
of the threshold is fitted upside down too, if only that fit is trusted as much as the second."""

KEEP = 0.8
"""The share of the threshold that a face must keep while it is followed."""

_ALL = 1 << 30


class RejectedFitsWarning(UserWarning):
    """The detector saw faces, and a model of the user's own fitted none of them well enough."""


class Found(NamedTuple):
    """A fitted face, its placement, and its score if a detector gave one."""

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

    def __call__(self, image: np.ndarray, known: Sequence[Placement] = ()) -> list[Found]:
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
        threshold = self.detector.threshold
        candidates = self.detector(image, CANDIDATE * threshold)
        found = self.fit(image, candidates, known, doubt=True)
        rejected = not (found or known) and any(score >= threshold for score, _ in candidates)
        if rejected and self.locator.model.path.parent != WEIGHTS:
            warnings.warn(
                f"{self.locator.model.path}: the detector saw a face, but every fit was rejected "
                "for its low scores. To keep such fits, pass boxes or set threshold=0.25.",
                RejectedFitsWarning,
                stacklevel=2,
            )
        return found

    def fit(
        self,
        image: np.ndarray,
        guesses: Iterable[tuple[float | None, Placement]],
        known: Sequence[Placement] = (),
        doubt: bool = False,
    ) -> list[Found]:
        """Fit places in order until there are enough faces, each of them once.

        Args:
            doubt: Whether they are our detector's candidates, which may be no faces.
        """
        locator, query = self.locator, self.locator.query
        found: list[Found] = []
        taken = list(known)
        waiting = [one for one in guesses if not any(same_face(one[1], other) for other in known)]
        while waiting and (room := (self.detector.max_faces or _ALL) - len(taken)) > 0:
            batch, waiting = waiting[:room], waiting[room:]
            starts = [start for _, start in batch]
            if doubt and not self.detector.is_yunet:
                estimates = self._settle(image, [score or 0 for score, _ in batch], starts)
            else:
                estimates = locator.search([image] * len(starts), starts, loose=not doubt)
            for (score, _), estimate in zip(batch, estimates, strict=True):
                if doubt and (score := self.score(estimate, score or 0)) < self.detector.threshold:
                    continue
                place = query.placement(estimate.points)
                # Two guesses can settle on one face, while two bodies or hands may well overlap.
                if not (query.is_face and any(same_face(place, other) for other in taken)):
                    found.append(Found(estimate, place, score))
                    taken.append(place)
        return sorted(found, key=lambda face: -face.place.side) if doubt else found

    def _settle(
        self, image: np.ndarray, scores: list[float], starts: list[Placement]
    ) -> list[Estimate]:
        """The fits of our own network's candidates."""
        settle, trust = self.locator.settle, self.locator.query.trust
        threshold = self.detector.threshold
        hopeless = [HOPELESS * (score < threshold) for score in scores]
        estimates = settle([image] * len(starts), starts, hopeless=hopeless)
        for index, (score, start) in enumerate(zip(scores, starts, strict=True)):
            if score >= RETRY * threshold and trust(estimates[index]) < UPRIGHT:
                turned = start._replace(roll=start.roll + 180)
                (other,) = settle([image], [turned], hopeless=[HOPELESS])
                if trust(other) >= UPRIGHT:
                    estimates[index] = other
        return estimates

    def score(self, estimate: Estimate, detection: float) -> float:
        """A face's one score, from its fit and the detector's score."""
        trust = self.locator.query.trust(estimate)
        return float(((1 - FIT_WEIGHT) * detection + FIT_WEIGHT * trust) ** POWER)
