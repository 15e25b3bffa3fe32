"""A picture made of layers of photos, which knows how much of each face still shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.datasets.scenes.photos import Label, Photo, Verdict
from mmdvln.geometry import Placement

# Where a face is sampled, from its centre and in units of its side, as x + iy.
_SAMPLES = np.add.outer(np.linspace(-1, 1, 4), np.linspace(-1j, 1j, 4)).ravel() / 3
_SHOWN, _GLIMPSED = 0.4, 0.15  # The least that shows of a face, and of an unsure one.
_BARE = 0.6  # The least of a face, as far as it is in the picture, that no other layer covers.
_SHOWN_PIXELS = 8  # So a small face must show more: at least this much of its side.


class Oval(NamedTuple):
    """The part of a photo that is laid: its half-axes in sides of the face, and its edge's blur."""

    across: float
    down: float
    softness: float


class Scene:
    """A square BGR ``image`` that starts in one colour.

    Args:
        streaked: Whether the first photo's edge repeats, as in the crops of a followed face.
    """

    def __init__(self, size: int, colour: Sequence[int], streaked: bool = False) -> None:
        self.size, self._colour, self._streaked = size, tuple(colour), streaked
        self.image = np.empty((size, size, 3), np.uint8)
        self._layers: list[list[Label]] = [[]]
        self._top = np.empty((size, size), np.uint8)  # Each pixel's layer.
        self.blank(0, 0, size, size)

    def lay(
        self, photo: Photo, source: Placement, target: Placement, mirror: bool, oval: Oval | None
    ) -> None:
        """Lay a photo so that one place of it lands on a target: all of it, or an oval there."""
        reach = 1.6 * self.size if oval is None else target.side * (max(oval[:2]) + oval.softness)
        left, top = (max(int(at - reach), 0) for at in target[:2])
        right, bottom = (min(int(at + reach) + 2, self.size) for at in target[:2])
        if right <= left or bottom <= top:
            return
        roll = source.roll + (target.roll if mirror else -target.roll)
        matrix = geometry.crop_matrix(source.box, 1, 1 / target.side, roll, mirror)
        matrix[:, 2] -= matrix[:, :2] @ target[:2]
        to_scene, span = geometry.invert(matrix), reach * source.side / target.side
        near = (x for x in photo.labels if math.dist(x.place[:2], source[:2]) < span + x.place.side)
        self._layers.append([Label(x.place.moved(to_scene), x.verdict) for x in near])

        matrix[:, 2] += matrix[:, :2] @ (left, top)
        size, region = (right - left, bottom - top), np.s_[top:bottom, left:right]
        pixels = geometry.crop(photo.image, matrix, size)
        mask = geometry.covered(photo.image.shape, matrix, size)
        if oval is not None:
            axes = 2 * oval.across * target.side, 2 * oval.down * target.side
            outline = (target.x - left, target.y - top), axes, target.roll
            mask &= cv2.ellipse(np.zeros_like(mask), outline, (255,), -1)
        self._top[region][mask > 0] = len(self._layers) - 1
        if oval is None and len(self._layers) == 2 and self._streaked:
            self.image[region] = pixels
        elif oval is not None and (blur := 2 * round(oval.softness * target.side) + 1) > 1:
            share = cv2.blur(mask, (blur, blur)).astype(np.float32) / 255
            self.image[region] = cv2.blendLinear(pixels, self.image[region], share, 1 - share)
        else:
            cv2.copyTo(pixels, mask, self.image[region])

    def blank(self, left: int, top: int, right: int, bottom: int) -> None:
        """Paint a rectangle in the first colour, as where a photo ends."""
        if right > left and bottom > top:
            corners = (left, top), (right - 1, bottom - 1)
            cv2.rectangle(self.image, *corners, self._colour, -1)
            cv2.rectangle(self._top, *corners, (0,), -1)

    def labels(self) -> list[Label]:
        """The labels that show. A face of which little shows is unsure."""
        every = [(index, label) for index, own in enumerate(self._layers) for label in own]
        if not every:
            return []
        layers = np.array([[index] for index, _ in every])
        x, y, side, roll = np.array([label.place for _, label in every]).T[..., None]
        points = x + 1j * y + side * np.exp(1j * np.radians(roll)) * _SAMPLES
        at = np.round([points.imag, points.real]).astype(int)
        inside = ((at >= 0) & (at < self.size)).all(axis=0)
        top = self._top[tuple(at % self.size)] * inside
        shares, covers = (top == layers).mean(axis=1), (top > layers).mean(axis=1)
        labels = []
        for (_, (place, verdict, _)), share, cover in zip(every, shares, covers, strict=True):
            if share >= _GLIMPSED:
                shown = share >= max(_SHOWN, _BARE * (share + cover), _SHOWN_PIXELS / place.side)
                labels.append(Label(place, verdict if shown else min(verdict, Verdict.UNSURE)))
        return labels

    def holds(self, place: Placement) -> bool:
        """Whether a place is within the scene, but for its rim."""
        return all(place.side / 3 <= at <= self.size - place.side / 3 for at in place[:2])
