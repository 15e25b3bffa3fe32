"""The places in an image of any size that may hold a face."""

from __future__ import annotations

import math
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.runtime import forking
from mmdvln.runtime.detection.network import DetectorNetwork
from mmdvln.runtime.detection.pyramid import Detection, Network, scan
from mmdvln.runtime.detection.yunet import YuNet

SMALLEST_MIN_FACE = 10
LOWEST_THRESHOLD = 0.2
RELIABLE_SIDE = 20
"""The smallest face that a network finds reliably, in the pixels that it is shown."""

ROUGHNESS = 0.8
"""A candidate's side is an estimate, and may be this share of the face's."""

# By default, an image's longer side is scanned at twice its excess over the first of these, within
# the next two, and enlarged by the last at most. A small image may be a live frame, so it shrinks.
SHRINK, SHORTEST_SCAN, LONGEST_SCAN, MOST_ZOOM = 512, 256, 896, 2.0
CLOSE_SIZE, CLOSE_PADDING = 64, 1.7
"""The crop in which a known face is scored."""

SAME_CENTRE, SAME_SIDE = 0.4, 2.5


class Detector:
    """A network over a pyramid. It loads on first use, and threads may share it.

    Args:
        path: A YuNet ONNX file to use in place of our own network.
        threshold: The lowest score of a face.
        min_face: The smallest face to look for, in pixels; ``None`` to suit the image.
        max_faces: How many faces to keep, the largest first; ``None`` for all.
        threads: How many threads our own network may use; 0 for every core.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        threshold: float = 0.6,
        min_face: float | None = None,
        max_faces: int | None = None,
        threads: int = 1,
    ) -> None:
        if path is not None and not Path(path).is_file():
            raise FileNotFoundError(f"{path}: no such detector file")
        if not LOWEST_THRESHOLD <= threshold <= 1:
            raise ValueError(f"threshold must be from {LOWEST_THRESHOLD} to 1; got {threshold!r}")
        if min_face is not None and not SMALLEST_MIN_FACE <= min_face < math.inf:
            raise ValueError(
                f"min_face must be at least {SMALLEST_MIN_FACE} pixels; got {min_face!r}"
            )
        if max_faces is not None and (not isinstance(max_faces, int) or max_faces < 1):
            raise ValueError(f"max_faces must be a whole number, 1 or more; got {max_faces!r}")
        self.threshold, self.min_face, self.max_faces = threshold, min_face, max_faces
        self._path, self._threads = None if path is None else Path(path).absolute(), threads

    @property
    def is_yunet(self) -> bool:
        """Unlike our network, it tells no roll and minds the order of the channels."""
        return self._path is not None

    @cached_property
    def network(self) -> Network:
        """The network itself."""
        forking.watch(self)
        return YuNet(self._path) if self._path else DetectorNetwork(threads=self._threads)

    def after_fork(self) -> None:
        if "network" in vars(self):
            forking.abandon(vars(self).pop("network"))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "network"}

    def __call__(self, image: np.ndarray, least: float | None = None) -> list[Detection]:
        """One candidate for each place, the largest first.

        Args:
            image: (H, W, 3), 8 bits.
            least: The lowest score; by default the threshold.
        """
        least = self.threshold if least is None else least
        smallest, kept = ROUGHNESS * (self.min_face or 0), list[Detection]()
        found = scan(self.network, image, self._scale(max(image.shape[:2])))
        strong = (one for one in found if one.score >= least and one.placement.side >= smallest)
        for one in sorted(strong, key=lambda one: -one.score):
            if not any(same_face(one.placement, other.placement) for other in kept):
                kept.append(one)
        return sorted(kept, key=lambda one: -one.placement.side)

    def confirm(self, image: np.ndarray, placement: Placement) -> float:
        """The score of a face at a known place, from a small upright crop; 0 if none is there."""
        matrix = geometry.crop_matrix(placement.box, CLOSE_SIZE, CLOSE_PADDING, placement.roll)
        found = self.network(geometry.crop(image, matrix, CLOSE_SIZE))
        here = (score for score, place in found if same_face(place.moved(matrix), placement))
        return max(here, default=0.0)

    def _scale(self, longer: int) -> float:
        if self.min_face is not None:
            return RELIABLE_SIDE / self.min_face
        scanned = min(max(2 * (longer - SHRINK), SHORTEST_SCAN), LONGEST_SCAN)
        return min(scanned / longer, MOST_ZOOM)


def same_face(first: Placement, second: Placement) -> bool:
    """Whether two squares hold one face: alike in size, and each centre well inside the larger."""
    small, large = sorted((first.side, second.side))
    distance = math.hypot(first.x - second.x, first.y - second.y)
    return distance < SAME_CENTRE * large and large < SAME_SIDE * small
