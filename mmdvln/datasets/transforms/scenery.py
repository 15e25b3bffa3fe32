"""Pieces of other photos: around a face, or in its place."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln import geometry
from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.files.folders import walk
from mmdvln.files.reading import DataError
from mmdvln.media import IMAGE_SUFFIXES, read_image

_MOST_PHOTOS, _LONGEST = 1000, 384


class WithScenery(BaseTransform):
    """A transform that cuts pieces from the photos of one folder, or of several."""

    def __init__(
        self,
        photos: str | Sequence[str],
        prob: float,
        piece: tuple[float, float],
        most_photos: int = _MOST_PHOTOS,
    ) -> None:
        self.folders = list(map(Path, [photos] if isinstance(photos, str | Path) else photos))
        self.prob, self.piece, self.most_photos = prob, piece, most_photos

    @cached_property
    def _photos(self) -> list[np.ndarray]:
        paths: list[Path] = []
        for folder in self.folders:
            if not (own := sorted(walk(folder, IMAGE_SUFFIXES)) if folder.is_dir() else []):
                raise DataError(f"{folder} has no photos for {type(self).__name__}")
            paths += own
        photos = []
        for image in map(read_image, paths[:: len(paths) // self.most_photos + 1]):
            scale = min(_LONGEST / max(image.shape[:2]), 1)
            photos.append(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        return photos

    def _cut_piece(self, like: np.ndarray, rng: random.Random, roll: float) -> np.ndarray:
        photo = rng.choice(self._photos)
        side = min(photo.shape[:2]) * rng.uniform(*self.piece)
        x, y = (rng.uniform(side / 2, limit - side / 2) for limit in photo.shape[1::-1])
        size, box = like.shape[1::-1], geometry.Placement(x, y, side).box
        piece = geometry.crop(
            photo, geometry.crop_matrix(box, size, 1, roll, rng.random() < 0.5), size
        )
        return piece if like.ndim == 3 else cv2.cvtColor(piece, cv2.COLOR_BGR2GRAY)


@TRANSFORMS.register_module()
class SurroundFace(WithScenery):
    """Replace the background around a face's landmarks with a piece of another photo.

    The edges of tightly cut photos would otherwise give the face's position away. It goes after
    ``RandomCropFace``.

    Args:
        photos: A folder or several, of which up to 1,000 photos are used.
        prob: The probability per crop.
        piece: The range of a piece's size, over its photo's shorter side.
        margin: The range of the margin kept around the face, over the crop's side.
    """

    def __init__(
        self,
        photos: str | Sequence[str],
        prob: float = 0.6,
        piece: tuple[float, float] = (0.15, 0.6),
        margin: tuple[float, float] = (0.03, 0.2),
    ) -> None:
        super().__init__(photos, prob, piece)
        self.margin = margin

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, image = sample_rng(results), results["img"]
        if rng.random() >= self.prob:
            return results
        points = results["transformed_keypoints"][0][results["keypoints_visible"][0] > 0]
        points = np.concatenate([points, results.get("pseudo_labels", points)], dtype=np.float32)
        points = points[np.isfinite(points).all(axis=1)]
        if not len(points):
            return results
        size, hull = image.shape[1::-1], cv2.convexHull(points)
        reach = [[max(size) * rng.uniform(*self.margin)] for _ in range(4)]
        moved = hull + np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]) * reach
        outline = cv2.convexHull(moved.reshape(-1, 2).round().astype(np.int32))
        mask = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), outline, (255,))
        # Within the face, the photo's own repeated edge is less of a lie than another photo.
        photo = geometry.covered(results["img_shape"], results["crop_matrix"], size)
        mask = np.minimum(mask, cv2.fillConvexPoly(photo, hull.round().astype(np.int32), (255,)))
        softness = 2 * rng.randrange(max(size) // 24 + 1) + 1
        share = cv2.blur(mask, (softness, softness)).astype(np.float32) / 255
        around = self._cut_piece(image, rng, rng.uniform(-180, 180))
        results["img"] = cv2.blendLinear(image, around, share, 1 - share)
        return results


@TRANSFORMS.register_module()
class LoseFace(WithScenery):
    """Replace a crop with a negative example, which trains low scores and a low quality.

    It is a piece of another photo, or the face rolled far from upright. It goes after the crop.

    Args:
        photos: A folder or several, such as one from ``tools/mine_false_faces.py``.
        prob: The probability per crop.
        piece: As in ``SurroundFace``. Keep it small if the photos show faces.
        rolled: The share of them that are the rolled face.
        rotate: The standard deviation of a piece's roll, in degrees.
        most_photos: How many of the photos are used, at most. They stay in memory.
    """

    def __init__(
        self,
        photos: str | Sequence[str],
        prob: float = 0.03,
        piece: tuple[float, float] = (0.15, 1.0),
        rolled: float = 0.25,
        rotate: float = 30.0,
        most_photos: int = _MOST_PHOTOS,
    ) -> None:
        super().__init__(photos, prob, piece, most_photos)
        self.rolled, self.rotate = rolled, rotate

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, image = sample_rng(results), results["img"]
        if rng.random() >= self.prob:
            return results
        if rng.random() < self.rolled:
            size = image.shape[1::-1]
            matrix = geometry.crop_matrix((0, 0, *size), size, 1, rng.uniform(90, 270))
            results["img"] = geometry.crop(image, matrix, size)
        else:
            results["img"] = self._cut_piece(image, rng, rng.gauss(0, self.rotate))
        results["no_face"] = True
        return results
