"""Telling that an array's red and blue are the wrong way round, which costs YuNet faces."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import cv2
import numpy as np

from mmdvln.geometry import Placement

_SKIN = 1.12  # In most light, skin of any tone has this many times more red than blue.


def check_order(image: np.ndarray, places: Sequence[Placement], order: str) -> None:
    """Warn if a BGR image's first face is blue. ``order`` is what the caller said the array was."""
    if places and _is_blue(image, places[0]):
        other = "rgb" if order == "bgr" else "bgr"
        warnings.warn(
            f"A face is blue, so this array may be {other.upper()} and not {order.upper()}, which "
            f'loses faces. If it is, use Landmarker(channels="{other}")',
            stacklevel=2,
        )


def _is_blue(image: np.ndarray, place: Placement) -> bool:
    step = int(place.side / 8) + 1
    left, top = max(int(place.x) - 2 * step, 0), max(int(place.y) - step, 0)
    samples = image[top : top + 3 * step : step, left : left + 5 * step : step]
    blue, green, red, _ = cv2.mean(samples) if samples.size else (0.0,) * 4
    return blue > _SKIN * red + 5 and blue > green
