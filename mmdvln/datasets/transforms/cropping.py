"""Cut the network's input out of the image."""

from __future__ import annotations

import math
import random
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.geometry import Size, crop, crop_matrix, invert, plain_size, transform, width_height


@TRANSFORMS.register_module()
class CropFace(BaseTransform):
    """Cut a crop around ``bbox``, exactly as the runtime does.

    After MMPose's ``RandomBBoxTransform``, it uses the augmented box.

    Args:
        size: The crop's side in pixels, or its width and height.
        padding: The crop's side over the box's longer side.
        grey: Whether to give one grey channel.
    """

    def __init__(self, size: Size | None = None, padding: float = 1.25, grey: bool = False) -> None:
        if size is None:
            raise ValueError(
                f'Write dict(type="{type(self).__name__}", size=...) with the codec\'s input size, '
                "or use `mmdvln train` and `mmdvln test`, which fill it in"
            )
        self.size = plain_size(size)
        self.padding = padding
        self.grey = grey

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        box, roll = self._place(results)
        matrix = crop_matrix(box, self.size, self.padding, roll)
        size = np.array(width_height(self.size))
        # MMPose maps a crop back about size / 2, half a pixel past the crop's centre.
        results["input_center"] = transform(size / 2, matrix)
        results["input_scale"] = math.hypot(*matrix[:, 0]) * size
        return self._cut(results, results["img"], matrix, matrix)

    def _place(self, results: dict[str, Any]) -> tuple[list[float], float]:
        """The box to cut around, without its padding, and its roll."""
        if "bbox_rotation" not in results:
            return results["bbox"][0].tolist(), 0.0
        centre, half = results["bbox_center"][0], results["bbox_scale"][0] / (2 * self.padding)
        return [*(centre - half), *(centre + half)], float(results["bbox_rotation"][0])

    def _cut(
        self, results: dict[str, Any], source: np.ndarray, to_source: np.ndarray, matrix: np.ndarray
    ) -> dict[str, Any]:
        image = crop(source, to_source, self.size)
        results["img"] = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if self.grey else image
        results["input_size"] = width_height(self.size)
        inverse = invert(matrix).astype(np.float32)
        if "keypoints" in results:
            results["transformed_keypoints"] = transform(results["keypoints"], inverse)
        if "pseudo_labels" in results:
            results["pseudo_labels"] = transform(results["pseudo_labels"], inverse)
        x0, y0, x1, y1 = results["bbox"][0].tolist()
        zoom = math.hypot(inverse[0, 0], inverse[0, 1])
        results["crop_matrix"] = matrix
        if "depth" in results:
            results["depth"] = results["depth"] * zoom
        results["face_size"] = math.hypot(x1 - x0, y1 - y0) * zoom / max(results["input_size"])
        return results


@TRANSFORMS.register_module()
class RandomCropFace(CropFace):
    """``CropFace`` with affine augmentation. The four amounts are standard deviations.

    Args:
        rotate: Roll, in degrees.
        scale: Zoom, as a logarithm.
        shift: Translation, over the box's longer side.
        stretch: Shear, and the aspect ratio's logarithm.
        rough: The share of crops with 2.5 times the roll, scale and shift, like a detector's box.
        trim: The probability of cutting off each side of the photo near the box, so that its edges
            do not give the face's position away.
        trim_depth: How far such a cut may reach into the box, over the box's size.
    """

    def __init__(
        self,
        size: Size | None = None,
        padding: float = 1.25,
        grey: bool = False,
        rotate: float = 12.0,
        scale: float = 0.07,
        shift: float = 0.035,
        stretch: float = 0.05,
        rough: float = 0.1,
        trim: float = 0.0,
        trim_depth: float = 0.05,
    ) -> None:
        super().__init__(size, padding, grey)
        self.rotate, self.scale, self.shift, self.stretch = rotate, scale, shift, stretch
        self.rough, self.trim, self.trim_depth = rough, trim, trim_depth

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, (box, roll) = sample_rng(results), self._place(results)
        gain = 2.5 if rng.random() < self.rough else 1.0
        moved = _jitter(box, gain * self.shift, gain * self.scale, rng)
        roll += rng.gauss(0, gain * self.rotate)
        matrix = crop_matrix(moved, self.size, self.padding, roll)
        aspect, shear = math.exp(rng.gauss(0, self.stretch) / 2), rng.gauss(0, self.stretch) / 2
        x, y = ((side - 1) / 2 for side in width_height(self.size))  # the centre stays put
        matrix = matrix @ [
            [aspect, shear, x * (1 - aspect - shear) + shear * (x - y)],
            [shear, 1 / aspect, y * (1 - shear - 1 / aspect) + shear * (y - x)],
            [0, 0, 1],
        ]
        source, to_source = results["img"], matrix
        if self.trim:
            left, right = self._trim(box[0], box[2], source.shape[1], rng)
            top, bottom = self._trim(box[1], box[3], source.shape[0], rng)
            source, to_source = source[top:bottom, left:right], matrix - [[0, 0, left], [0, 0, top]]
        return self._cut(results, source, to_source, matrix)

    def _trim(self, low: float, high: float, limit: int, rng: random.Random) -> tuple[int, int]:
        before, after = (
            (high - low) * rng.uniform(-self.trim_depth, 0.2) if rng.random() < self.trim else limit
            for _ in range(2)
        )
        start = min(max(int(low - before), 0), limit - 1)
        return start, max(int(high + after), start) + 1


@TRANSFORMS.register_module()
class JitterBox(BaseTransform):
    """Move and resize ``bbox``, the same way each time for a face, to test with imperfect boxes.

    Args:
        shift: The translation's standard deviation, over the box's longer side.
        scale: The standard deviation of the zoom's logarithm.
        seed: The random seed.
    """

    def __init__(self, shift: float = 0.05, scale: float = 0.08, seed: int = 0) -> None:
        self.shift, self.scale, self.seed = shift, scale, seed

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng = random.Random(hash((self.seed, results.get("id", 0))))
        before = results["bbox"]
        after = np.array([_jitter(before[0].tolist(), self.shift, self.scale, rng)], np.float32)
        results["bbox"] = after
        if "bbox_center" in results:  # MMPose's transforms read these in place of the box.
            moves = (after - before).reshape(1, 2, 2)
            results["bbox_center"] = results["bbox_center"] + moves.mean(axis=1)
            zoom = (after[0, 2:] - after[0, :2]).max() / (before[0, 2:] - before[0, :2]).max()
            results["bbox_scale"] = results["bbox_scale"] * zoom
        return results


def _jitter(box: list[float], shift: float, scale: float, rng: random.Random) -> list[float]:
    x0, y0, x1, y1 = box
    side, half = max(x1 - x0, y1 - y0), math.exp(rng.gauss(0, scale)) / 2
    x = (x0 + x1) / 2 + side * rng.gauss(0, shift)
    y = (y0 + y1) / 2 + side * rng.gauss(0, shift)
    across, down = (x1 - x0) * half, (y1 - y0) * half
    return [x - across, y - down, x + across, y + down]
