"""Whether two crops, a few frames apart, show one person. This is no face recognition."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

_SIDE = 32
_INNER = slice(3, -3)  # The face without the background, which two people can share.
# The likeness that one person keeps in the next frame, and after this many frames or more.
_ALIKE, _FRAMES = (0.58, 0.42), 10


class Look(NamedTuple):
    """A unit vector, half the crop's colours and half the face's detail, and its frame's number."""

    vector: np.ndarray
    frame: int

    @classmethod
    def of(cls, crop: np.ndarray, frame: int) -> Look:
        """Exposure does not change it."""
        small = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        detail = (small - cv2.blur(small, (7, 7)))[_INNER, _INNER].ravel()
        colours = small.ravel() - sum(cv2.mean(small)) / 3
        halves = [half * (2 * float(half.dot(half)) + 1e-12) ** -0.5 for half in (colours, detail)]
        return cls(np.concatenate(halves), frame)

    def likeness(self, earlier: Look) -> float:
        """By how much the two are more alike than one person's must be; negative for two people."""
        apart = min(max(self.frame - earlier.frame - 1, 0) / (_FRAMES - 1), 1)
        return float(self.vector.dot(earlier.vector)) - (1 - apart) * _ALIKE[0] - apart * _ALIKE[1]
