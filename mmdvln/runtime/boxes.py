"""Boxes from the caller, or from a detector of the caller's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.geometry import Placement
from mmdvln.runtime.cropping import Cropper

FindBoxes = Callable[[np.ndarray], Any]
"""From an image to ``(x0, y0, x1, y1)`` for each face, with or without a score after it."""

_FAR = 1e7
_FRACTION = 1.5  # A box in fractions of the image can reach a little past its edge.


def placements(
    boxes: ArrayLike, image: np.ndarray, cropper: Cropper, fit: Sequence[float] | None = None
) -> list[Placement]:
    """The placement of each box of an image, moved by a markup's box fit if one is given."""
    places = []
    for x0, y0, x1, y1 in _table(boxes, (4,), "boxes is").tolist():
        if not (-_FAR <= x0 < x1 <= _FAR and -_FAR <= y0 < y1 <= _FAR):
            raise ValueError(
                f"A box is (x0, y0, x1, y1), finite, within {_FAR:.0e}, with x1 > x0 and y1 > y0; "
                f"got {(x0, y0, x1, y1)}"
            )
        if max(x1, y1, -x0, -y0) <= _FRACTION and max(image.shape[:2]) > 2 * _FRACTION:
            height, width = image.shape[:2]
            raise ValueError(
                f"The box {(x0, y0, x1, y1)} looks like fractions of the image. Boxes are in "
                f"pixels: multiply x by {width} and y by {height}"
            )
        places.append(cropper.place((x0, y0, x1, y1), fit))
    return places


def ask(
    detector: FindBoxes, image: np.ndarray, cropper: Cropper
) -> list[tuple[float | None, Placement]]:
    """What someone's detector finds, the largest first, each with its score if it gives one."""
    answer = detector(image)
    table = _table([] if answer is None else answer, (4, 5), "A detector returns")
    scores = table[:, 4].tolist() if table.shape[1] == 5 else [None] * len(table)
    found = zip(scores, placements(table[:, :4], image, cropper), strict=True)
    return sorted(found, key=lambda one: -one[1].side)


def _table(boxes: ArrayLike, widths: tuple[int, ...], subject: str) -> np.ndarray:
    try:
        array = np.asarray(boxes, np.float64)
        if array.shape == (0,):
            return array.reshape(0, 4)
        if array.ndim == 2 and array.shape[1] in widths:
            return array
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{subject} a list of (x0, y0, x1, y1), one for each face; got {boxes!r}")
