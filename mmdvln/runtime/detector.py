"""Finding faces of any size in an image of any size, in bounded memory."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.runtime import forking
from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.pyramid import TILE, Detection, resized, scan
from mmdvln.runtime.yunet import LOWEST_SCORE, YuNet, open_yunet

SMALLEST_MIN_FACE = 10
_FACE = 26  # The smallest landmark box that YuNet finds reliably, in the pixels it is shown.
_TINY = 20  # With faces under this size in view, smaller ones may have gone unseen.
_GLANCE = 160  # The longer side of the smallest view; YuNet pads to a multiple of 32.
_SIDEWAYS_SCORE = 0.8  # A second look is a second chance of a false face, so it asks for more.
_HINT = 0.5  # A place with this share of the threshold is worth a look from close by.


class Detector:
    """YuNet over tiles and scales. It loads on first use, and threads may share it.

    Args:
        path: A YuNet ONNX file to use in place of the installed detector.
        threshold: The lowest score of a face.
        min_face: The smallest face to look for, in pixels; ``None`` to suit the image.
        max_faces: How many faces to keep, the largest first; ``None`` for all.
        threads: How many threads the compiled detector may use; 0 for every core.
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
        if not LOWEST_SCORE <= threshold <= 1:
            raise ValueError(f"threshold must be from {LOWEST_SCORE} to 1; got {threshold!r}")
        if min_face is not None and not SMALLEST_MIN_FACE <= min_face < math.inf:
            raise ValueError(
                f"min_face must be at least {SMALLEST_MIN_FACE} pixels; got {min_face!r}"
            )
        if max_faces is not None and (not isinstance(max_faces, int) or max_faces < 1):
            raise ValueError(f"max_faces must be a whole number, 1 or more; got {max_faces!r}")
        self.threshold, self.min_face, self.max_faces = threshold, min_face, max_faces
        self._path, self._threads = None if path is None else Path(path).absolute(), threads

    @cached_property
    def yunet(self) -> YuNet:
        """The network itself."""
        forking.watch(self)
        return open_yunet(self._path, self._threads)

    def after_fork(self) -> None:
        vars(self).pop("yunet", None)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "yunet"}

    def __call__(self, image: np.ndarray, thorough: bool = True) -> list[Detection]:
        """The faces of a BGR image from the first look that finds any, the largest first.

        Args:
            image: (H, W, 3), 8 bits.
            thorough: Whether to look for small faces and for faces that lie on their side.
        """
        return next(filter(None, self.looks(image, thorough)), [])[: self.max_faces]

    def looks(self, image: np.ndarray, thorough: bool = True) -> Iterator[list[Detection]]:
        """What each way of looking finds, the largest first. Go on to the next if none will do."""
        longer = max(image.shape[:2])
        # A photo of a tile or less may be a live frame, so it is shrunk a little more.
        glance, close = (
            min(max(share, _GLANCE / longer), TILE / longer, _FACE / SMALLEST_MIN_FACE)
            for share in (1 / 4, 0.4 if longer <= TILE else 1 / 2)
        )
        if self.min_face is not None:
            yield self._sift(image, self._scan(image, _FACE / self.min_face))
        elif self.max_faces == 1 or not thorough:
            found = self._sift(image, self._scan(image, glance))
            if found and found[-1].placement.side * glance < _FACE and self.max_faces != 1:
                found = self._closer(image, found, 2 * glance)
            yield found
            if thorough and glance < 1:
                yield self._sift(image, self._scan(image, 2 * glance))
        else:
            found = self._sift(image, self._scan(image, close))
            if found and found[-1].placement.side * close < _TINY:
                found = self._closer(image, found, 2 * close)
            elif len(found) > 1 and longer > TILE:  # In a group, some faces are always turned away.
                found = self._closer(image, found, 1.5 * close)
            yield found
            if close != glance:  # A close-up shows best from afar.
                yield self._sift(image, self._scan(image, glance))
            if 0.75 * close < glance < 1:  # As close as the quick search goes.
                yield self._sift(image, self._scan(image, 2 * glance))
        if thorough:
            yield self._sift(image, self._scan_sideways(image))

    def confirm(self, image: np.ndarray, placement: Placement) -> float:
        """The score of a face at a known place, from a small upright crop; 0 if none is there."""
        size = 64
        matrix = geometry.crop_matrix(placement.box, size, 1.7, placement.roll)
        centre = Placement((size - 1) / 2, (size - 1) / 2, size / 1.7)
        rows = self.yunet(geometry.crop(image, matrix, size))
        return max((float(row[0]) for row in rows if same_face(_place(row), centre)), default=0.0)

    def _closer(self, image: np.ndarray, found: list[Detection], scale: float) -> list[Detection]:
        """Add what a scan at a larger scale finds, unless that would only magnify the pixels."""
        return self._sift(image, [*found, *self._scan(image, scale)]) if scale < 2 else found

    def _sift(self, image: np.ndarray, hints: Iterable[Detection]) -> list[Detection]:
        """One detection for each face. A weak one stays if it passes when seen from close by."""
        seen: list[Placement] = []
        kept = []
        for score, place in sorted(hints, reverse=True):
            too_small = place.side < 0.8 * (self.min_face or 0)  # The side is only an estimate.
            if too_small or any(same_face(place, other) for other in seen):
                continue
            seen.append(place)
            if score >= self.threshold or (score := self.confirm(image, place)) >= self.threshold:
                kept.append(Detection(score, place))
        return sorted(kept, key=lambda face: -face.placement.side)

    def _scan(self, image: np.ndarray, scale: float) -> Iterator[Detection]:
        def hints(view: np.ndarray) -> list[Detection]:
            rows = (row for row in self.yunet(view) if row[0] >= _HINT * self.threshold)
            return [Detection(float(row[0]), _place(row)) for row in rows]

        return scan(hints, image, scale)

    def _scan_sideways(self, image: np.ndarray) -> Iterator[Detection]:
        scale = _GLANCE / max(image.shape[:2])
        view, step = resized(image, scale)
        height, width = view.shape[:2]
        for turns in (1, -1):  # Anticlockwise brings up a face that is rolled clockwise.
            for row in self.yunet(np.ascontiguousarray(np.rot90(view, turns))):
                u, v, side, _ = _place(row)
                x, y = (width - 1 - v, u) if turns == 1 else (v, height - 1 - u)
                if row[0] >= max(self.threshold, _SIDEWAYS_SCORE):
                    x, y = (x + 0.5) * step[0] - 0.5, (y + 0.5) * step[1] - 0.5
                    yield Detection(float(row[0]), Placement(x, y, side / scale, 90.0 * turns))


def same_face(first: Placement, second: Placement) -> bool:
    """Whether two squares hold one face: alike in size, and each centre well inside the larger."""
    small, large = sorted((first.side, second.side))
    distance = math.hypot(first.x - second.x, first.y - second.y)
    return distance < 0.4 * large and large < 2.5 * small


def box_features(row: np.ndarray) -> np.ndarray:
    """What the landmark box is linear in: width, height, and the nose's offset from the centre."""
    x, y, width, height = row[1:5]
    return np.array([width, height, row[9] - x - width / 2, row[10] - y - height / 2])


def _place(row: np.ndarray) -> Placement:
    # The line of YuNet's eyes stays level however the head is tilted, so it cannot seed the roll.
    dx, dy, side = (box_features(row) @ fitted("detector_box")).tolist()
    x, y = float(row[1] + row[3] / 2 - 0.5), float(row[2] + row[4] / 2 - 0.5)
    return Placement(x + dx, y + dy, max(side, 1.0))
