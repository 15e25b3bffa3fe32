"""The one geometry that training and the runtime share.

Coordinates are 0-based, with a pixel's centre at the integer. A crop is described by a 2x3 matrix
that takes crop pixels to image pixels. The box's centre lands on ``(size - 1) / 2``, the pivot of
an array flip, so mirroring a crop and cropping the mirrored image give the same pixels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

Box = Sequence[float] | np.ndarray
"""``(x0, y0, x1, y1)``."""

Size = int | Sequence[int]
"""A crop's size in pixels: a square's side, or ``(width, height)``."""


def width_height(size: Size) -> tuple[int, int]:
    """A crop's size as a pair."""
    width, height = size if isinstance(size, Sequence) else (size, size)
    return width, height


def plain_size(size: Size) -> Size:
    """A crop's size as one number if it is square, and otherwise as a pair."""
    width, height = width_height(size)
    return width if width == height else (width, height)


def tight_box(points: np.ndarray) -> np.ndarray:
    """The smallest box around ``(K, 2)`` points; those that are NaN are left out."""
    return np.concatenate([np.fmin.reduce(points), np.fmax.reduce(points)])


def fit_box(box: Box, fit: Sequence[float]) -> np.ndarray:
    """The face's square, from the tight box of points that do not outline the face as others do.

    Args:
        fit: The square's centre from the box's, in x and y, and its side, all over the box's
            longer side.
    """
    x0, y0, x1, y1 = map(float, box)
    side = max(x1 - x0, y1 - y0)
    x, y, half = (x0 + x1) / 2 + fit[0] * side, (y0 + y1) / 2 + fit[1] * side, fit[2] * side / 2
    return np.array([x - half, y - half, x + half, y + half])


class Placement(NamedTuple):
    """Where a crop goes: a square's centre and side in the image, and its roll in degrees."""

    x: float
    y: float
    side: float
    roll: float = 0.0

    @classmethod
    def around(cls, box: Box, fit: Sequence[float] | None = None) -> Placement:
        """The upright square about a box, moved by a markup's box fit if it has one."""
        x0, y0, x1, y1 = fit_box(box, fit).tolist() if fit else map(float, box)
        return cls((x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The square before it is rolled, as ``(x0, y0, x1, y1)``."""
        half = self.side / 2
        return self.x - half, self.y - half, self.x + half, self.y + half

    def moved(self, matrix: np.ndarray) -> Placement:
        """Where a 2x3 similarity, which may mirror, takes the square."""
        (a, b, x), (c, d, y) = matrix.tolist()
        cos, sin = math.cos(math.radians(self.roll)), math.sin(math.radians(self.roll))
        roll = math.degrees(math.atan2(a * sin - b * cos, d * cos - c * sin))
        side = self.side * math.hypot(a, c)
        return Placement(a * self.x + b * self.y + x, c * self.x + d * self.y + y, side, roll)

    def near(self, other: Placement, share: float, degrees: float = 180.0) -> bool:
        """Whether centres and sides differ by under a share of the side, and rolls by degrees."""
        return (
            math.hypot(self.x - other.x, self.y - other.y) <= share * self.side
            and abs(self.side - other.side) <= 2 * share * min(self.side, other.side)
            and abs((self.roll - other.roll + 180) % 360 - 180) <= degrees
        )


def measure_fit(boxes: Sequence[Box], wanted: Sequence[Placement]) -> list[float]:
    """The median :func:`fit_box` that leads from each of some boxes to the square wanted for it."""
    starts = np.array([Placement.around(box) for box in boxes])[:, :3]
    moves = np.array(wanted)[:, :3] - starts * (1, 1, 0)
    return np.median(moves / starts[:, 2:], axis=0).tolist()


def crop_matrix(
    box: Box, size: Size, padding: float, angle: float = 0.0, mirror: bool = False
) -> np.ndarray:
    """The crop-to-image matrix of a crop around a box.

    Args:
        box: The face's box in the image.
        size: The crop's size.
        padding: The crop's side over the box's, along the axis that the box fills most.
        angle: The face's roll in degrees, clockwise on screen; it comes out upright.
        mirror: Whether the crop shows the face mirrored.
    """
    x0, y0, x1, y1 = map(float, box)
    width, height = width_height(size)
    step = max(x1 - x0, (y1 - y0) * (width / height)) * padding / width
    if not (x1 >= x0 and y1 >= y0 and 0 < step < math.inf):
        raise ValueError(
            f"A box is (x0, y0, x1, y1), finite and with some extent; got {(x0, y0, x1, y1)}"
        )
    cos, sin = step * math.cos(math.radians(angle)), step * math.sin(math.radians(angle))
    xx, yx = (-cos, -sin) if mirror else (cos, sin)
    half, taller = (width - 1) / 2, (height - width) / 2
    return np.array(
        [
            [xx, -sin, (x0 + x1) / 2 - (xx - sin) * half + sin * taller],
            [yx, cos, (y0 + y1) / 2 - (yx + cos) * half - cos * taller],
        ]
    )


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a 2x3 matrix."""
    return cv2.invertAffineTransform(matrix)


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a 2x3 matrix to ``(..., 2)`` points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def crop(image: np.ndarray, matrix: np.ndarray, size: Size) -> np.ndarray:
    """Cut a crop. Past the image's edge, the edge's pixels repeat.

    A black border would show a network where a tightly cut photo ends, and so where its face is.
    Bilinear sampling skips pixels once its step reaches 2, so the region under the crop is halved
    until the step is below that.
    """
    (a, b, x), (c, d, y) = matrix.tolist()
    across, down = width_height(size)
    step = math.sqrt(abs(a * d - b * c))
    if step >= 2:
        factor = 2 ** int(math.log2(step))
        height, width = image.shape[:2]
        left, right = _span(x, a * across, b * down, factor, width)
        top, bottom = _span(y, c * across, d * down, factor, height)
        if right > left and bottom > top:
            image = image[top:bottom, left:right]
            while image.shape[1] * factor > right - left:
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            centre = (factor - 1) / 2
            matrix = np.array([[a, b, x - left - centre], [c, d, y - top - centre]]) / factor
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REPLICATE
    return cv2.warpAffine(image, matrix, (across, down), flags=flags, borderMode=border)


def covered(shape: Sequence[int], matrix: np.ndarray, size: Size) -> np.ndarray:
    """A crop's 8-bit mask: 255 where it lies within an image of this ``shape``."""
    right, bottom = shape[1] - 1, shape[0] - 1
    corners = np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)])
    outline = transform(corners, invert(matrix)).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(width_height(size)[::-1], np.uint8), outline, (255,))


def _span(origin: float, across: float, down: float, factor: int, limit: int) -> tuple[int, int]:
    """The pixels that a crop covers along one axis: a whole number of ``factor``-wide cells."""
    start = max(int(origin + min(across, 0) + min(down, 0)) - factor, 0)
    stop = min(int(origin + max(across, 0) + max(down, 0)) + 2 * factor, limit)
    return start, stop - (stop - start) % factor


def mirror_points(
    points: np.ndarray, width: int, flip: Sequence[int] | np.ndarray | None = None
) -> np.ndarray:
    """``(..., K, 2)`` points as they lie in the mirrored image, renumbered by a flip map."""
    mirrored = points.copy() if flip is None else points.take(flip, axis=-2)
    mirrored[..., 0] = width - 1 - mirrored[..., 0]
    return mirrored


def mirror_box(box: np.ndarray, width: int) -> np.ndarray:
    """``(..., 4)`` boxes as they lie in the mirrored image."""
    mirrored = box.copy()
    mirrored[..., [0, 2]] = width - 1 - box[..., [2, 0]]
    return mirrored
