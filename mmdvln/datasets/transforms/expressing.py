"""Make strong expressions, which posed photographs seldom show."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.parts import visible_parts
from mmdvln.datasets.transforms.randomness import sample_rng

_CELL = 2  # The flow is computed every so many pixels, and interpolated.
_BROWS, _EYES = ("left_brow", "right_brow"), ("left_eye", "right_eye")
_NEEDED = (*_BROWS, *_EYES, "outer_lips", "inner_lips")
_AJAR = 0.08  # A mouth whose gap is under this share of its width has no inside to stretch.


@TRANSFORMS.register_module()
class MoveFeatures(BaseTransform):
    """Augment expressions, by warping the brows, eyes, mouth and jaw together with their labels.

    A network then follows each part, where it would have guessed it from the usual face. It goes
    right after the crop, and passes over a face whose markup does not name those parts.

    Args:
        prob: The probability per crop.
    """

    def __init__(self, prob: float = 0.3) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, image = sample_rng(results), results["img"]
        if rng.random() >= self.prob or not (parts := visible_parts(results, _NEEDED)):
            return results
        height, width = image.shape[:2]
        across, down = (
            (np.arange(n // _CELL) + 0.5) * n / (n // _CELL) - 0.5 for n in (width, height)
        )
        coarse = _flow(across + 1j * down[:, None], parts, rng).astype(np.complex64)
        flow = cv2.resize(coarse[..., None].view(np.float32), (width, height))
        pixels = np.indices((height, width), np.float32)[::-1].transpose(1, 2, 0)
        results["img"] = _sample(image, pixels - flow)
        for key in ("transformed_keypoints", "pseudo_labels"):
            if key in results:
                start = moved = results[key].reshape(1, -1, 2).astype(np.float32)
                for _ in range(8):  # The flow is known at the places that points go to.
                    moved = start + _sample(flow, np.nan_to_num(moved))
                results[key] = moved.reshape(results[key].shape)
        return results


def _sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    places = np.ascontiguousarray(places)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _flow(grid: np.ndarray, parts: Mapping[str, np.ndarray], rng: random.Random) -> np.ndarray:
    """How far what is at each place has come. Places and steps are x + iy."""
    brows = [parts[name].mean() for name in _BROWS]
    mouth = parts["outer_lips"].mean()
    # From here the mouth is at 0, and the middle between the brows at -i.
    unit = (mouth - sum(brows) / 2) / 1j
    if abs(unit) < 4:
        return np.zeros_like(grid)
    places, inner = (grid - mouth) / unit, (parts["inner_lips"] - mouth) / unit
    half = max(np.ptp(((parts["outer_lips"] - mouth) / unit).real) / 2, 0.1)

    def bump(centre: complex, across: float, down: float) -> np.ndarray:
        apart = places - centre
        return np.exp(-0.5 * ((apart.real / across) ** 2 + (apart.imag / down) ** 2))

    flow = np.zeros_like(grid)
    if rng.random() < 0.6:
        lift = rng.uniform(-0.04, 0.1)
        for brow in brows:
            centre = (brow - mouth) / unit - 0.12j + rng.gauss(0, 0.1)
            flow -= 1j * lift * rng.uniform(0.5, 1.1) * bump(centre, 0.25, 0.14)
    if rng.random() < 0.6:  # In a look up or down, the lids follow the iris and the corners stay.
        look = rng.uniform(-0.1, 0.1)
        for eye in ((parts[name] - mouth) / unit for name in _EYES):
            wide = max(np.ptp(eye.real), 0.05)
            flow += 1j * look * wide * bump(eye.mean(), 0.27 * wide, 0.08)
    if rng.random() < 0.6:
        sideways, wider, smile = rng.gauss(0, 0.04), rng.uniform(-0.4, 0.15), rng.gauss(0, 0.04)
        bend = (
            1j
            * (smile + rng.gauss(0, 0.02) * places.real / half)
            * np.minimum(abs(places.real) / half, 1) ** 2
        )
        flow += (sideways + wider * places.real + bend) * bump(0, 1.2 * half, 0.22)
    top, gap = inner.imag.min(), np.ptp(inner.imag)
    if gap > _AJAR * 2 * half and rng.random() < 0.7:
        drop = min(gap * rng.uniform(0.3, 1.2), 0.22)
        # Beside the mouth, the cheeks stretch over a greater height.
        reach = gap + drop + 2 * np.maximum(abs(places.real) - 0.6 * half, 0)
        flow += 1j * drop * (((places.imag - top - (gap + drop) / 2) / reach).clip(-0.5, 0.5) + 0.1)
    return flow * unit
