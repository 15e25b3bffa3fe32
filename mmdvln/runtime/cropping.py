"""Cutting a model's input out of an image, in the way that it was trained on."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.geometry import Box, Placement
from mmdvln.runtime.metadata import ModelInfo


class Cropper:
    """From a box to a placement, and from that to a crop.

    A placement's ``side`` lies along the crop's shorter axis. The other axis reaches further.

    Attributes:
        size: The crop's width and height.
        span: The crop's pixels across and down the padded box. UDP has one fewer than ``size``.
        centre: The crop's pixel that the box's centre lands on.
        aspect: The width over the height of what the crop covers in the image.
        shares: The shorter axis's length over each axis's.
    """

    def __init__(self, info: ModelInfo) -> None:
        self.size = geometry.width_height(info.input_size)
        self._padding, self._affine = info.padding, info.affine
        self.shares = [min(self.size) / length for length in self.size]
        self.span = np.array(self.size) - (info.affine == "udp")
        self.centre = (self.span if info.affine else self.span - 1) / 2
        across, down = (np.square(self.size) / self.span).tolist()
        self.aspect = across / down

    def place(self, box: Box, fit: Sequence[float] | None = None) -> Placement:
        """The smallest upright placement that holds a box, after any box fit."""
        x0, y0, x1, y1 = geometry.fit_box(box, fit).tolist() if fit else map(float, box)
        across, down = self.shares
        return Placement((x0 + x1) / 2, (y0 + y1) / 2, max((x1 - x0) * across, (y1 - y0) * down))

    def width(self, place: Placement) -> float:
        """The crop's width in the image's pixels."""
        return place.side * self._padding / self.shares[0]

    def matrix(self, place: Placement) -> np.ndarray:
        """The 2x3 matrix from the crop's pixels to the image's."""
        matrix = geometry.crop_matrix(place.box, self.size, self._padding, place.roll)
        if self._affine:
            matrix[:, :2] *= self.size / self.span
            matrix[:, 2] = (place.x, place.y) - matrix[:, :2] @ self.centre
        return matrix

    def cut(self, image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The crop. ``TopdownAffine`` has a black border, and does nothing against aliasing."""
        if not self._affine:
            return geometry.crop(image, matrix, self.size)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, self.size, flags=flags)
