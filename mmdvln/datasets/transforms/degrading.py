"""Make a crop harder to read, without moving its points."""

from __future__ import annotations

import math
import random
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng

_NOISE_SIDE = 512


@TRANSFORMS.register_module()
class DegradeFace(BaseTransform):
    """Augment a crop's appearance. The first four arguments are probabilities.

    Args:
        cover: Occlusion by a patch.
        blur: Gaussian blur, or a loss of resolution.
        colour: Brightness, contrast, gamma, tint and saturation.
        noise: Sensor noise.
        ease_after: After this fraction of the run, the probabilities fall linearly to a third.
        swap: The probability of exchanging red and blue, so that their order does not matter.
    """

    def __init__(
        self,
        cover: float = 0.0,
        blur: float = 0.0,
        colour: float = 0.8,
        noise: float = 0.0,
        ease_after: float = 0.8,
        swap: float = 0.0,
    ) -> None:
        self.cover, self.blur, self.colour, self.noise = cover, blur, colour, noise
        self.ease_after, self.swap = ease_after, swap
        self._grain = np.random.default_rng(0).normal(128, 32, (_NOISE_SIDE, _NOISE_SIDE, 3))
        self._grain = self._grain.clip(0, 255).astype(np.uint8)
        self._levels = np.linspace(0, 1, 256, dtype=np.float32)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, image = sample_rng(results), results["img"]
        late = results.get("progress", 0.0) - self.ease_after
        ease = 1 - 2 / 3 * min(late / (1 - self.ease_after), 1) if late > 0 else 1.0
        for chance, change in (
            (self.cover, _cover),
            (self.blur, _blur),
            (self.colour, self._recolour),
            (self.noise, self._add_noise),
        ):
            if rng.random() < chance * ease:
                image = change(image, rng)
        if self.swap and image.ndim == 3 and rng.random() < self.swap:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        results["img"] = image
        return results

    def _recolour(self, image: np.ndarray, rng: random.Random) -> np.ndarray:
        if image.ndim == 3:
            saturation = 0.0 if rng.random() < 0.12 else rng.uniform(0.5, 1.4)
            tints = [math.exp(rng.gauss(0, 0.07)) for _ in range(3)]
            mix = [
                [tint * ((1 - saturation) / 3 + saturation * (i == j)) for j in range(3)]
                for i, tint in enumerate(tints)
            ]
            image = cv2.transform(image, np.array(mix, np.float32))
        gain = rng.uniform(0.15, 0.6) if rng.random() < 0.1 else rng.uniform(0.65, 1.3)
        curve = self._levels ** math.exp(rng.gauss(0, 0.25)) * (255 * gain)
        curve += max(rng.gauss(0, 20 * gain), 0)
        return cv2.LUT(image, np.minimum(curve, 255).astype(np.uint8))

    def _add_noise(self, image: np.ndarray, rng: random.Random) -> np.ndarray:
        rows, columns = image.shape[:2]
        y, x = (rng.randrange(_NOISE_SIDE - side + 1) for side in (rows, columns))
        grain = self._grain[y : y + rows, x : x + columns]
        amount = rng.uniform(1, 10) / 32
        grain = grain if image.ndim == 3 else grain[..., 0]
        return cv2.addWeighted(image, 1, grain, amount, -128 * amount)


def _cover(image: np.ndarray, rng: random.Random) -> np.ndarray:
    rows, columns = image.shape[:2]
    size = min(rows, columns)
    width, height = (max(int(size * rng.uniform(0.12, 0.5)), 2) for _ in range(2))
    left, top = rng.randrange(columns - width), rng.randrange(rows - height)
    mask = np.zeros((height, width), np.uint8)
    axes = (width * rng.uniform(0.5, 1.3), height * rng.uniform(0.8, 1.3))
    cv2.ellipse(mask, ((width / 2, height / 2), axes, rng.uniform(-40, 40)), (1,), -1)
    piece = max(int(size * rng.uniform(0.03, 0.25)), 1)
    y, x = rng.randrange(rows - piece), rng.randrange(columns - piece)
    patch = cv2.resize(cv2.transpose(image[y : y + piece, x : x + piece]), (width, height))
    if rng.random() < 0.4:
        tint = (rng.uniform(-120, 100), rng.uniform(-120, 100), rng.uniform(-120, 100), 0.0)
        patch = cv2.add(patch, tint)  # type: ignore[call-overload]
    image = image.copy()
    cv2.copyTo(patch, mask, image[top : top + height, left : left + width])
    return image


def _blur(image: np.ndarray, rng: random.Random) -> np.ndarray:
    rows, columns = image.shape[:2]
    if rng.random() < 0.5:
        across, down = (min(rows, columns) * rng.uniform(0.003, 0.018) for _ in range(2))
        return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
    share = rng.uniform(0.25, 0.7)
    small = max(int(columns * share), 1), max(int(rows * share), 1)
    return cv2.resize(cv2.resize(image, small), (columns, rows))
