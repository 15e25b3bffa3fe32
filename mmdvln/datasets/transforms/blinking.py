"""Make closed eyes, which posed photographs seldom show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.markups import Markup
from mmdvln.markups.samples import sample_markup

_LID = 0.4  # how much skin above the eye stretches, over the eye's width
_SHUT = 0.85
_NARROWEST = 8.0  # pixels


@TRANSFORMS.register_module()
class CloseEyes(BaseTransform):
    """Augment with closed eyes, by warping the upper lids and their labels downward.

    It goes before the crop, and needs a markup whose ``parts`` outline both eyes.

    Args:
        prob: The probability per face. One in five of those only winks.
        closed: Datasets in which all eyes are closed. Models label such eyes slightly open, so
            their labels are closed and their pixels left alone.
        ajar: Also narrow the labels of ``mesh478`` eyes whose height over width is under this.
    """

    def __init__(self, prob: float = 0.05, closed: Sequence[str] = (), ajar: float = 0.0) -> None:
        self.prob, self.closed, self.ajar = prob, closed, ajar

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        labels = {"keypoints": (sample_markup(results),)}
        if "pseudo_labels" in results:
            labels["pseudo_labels"] = results["pseudo_table"].markups
        if results.get("dataset_name") in self.closed:
            return results | {key: _shut(results[key], labels[key]) for key in labels}
        if self.ajar and sample_markup(results).name == "mesh478":
            results["keypoints"] = _shut(results["keypoints"], labels["keypoints"], self.ajar)
        rng, parts = sample_rng(results), sample_markup(results).parts
        eyes = [list(parts.get(name, ())) for name in ("left_eye", "right_eye")]
        if rng.random() >= self.prob or not all(
            len(eye) >= 6 and results["keypoints_visible"][0, eye].all() for eye in eyes
        ):
            return results
        closure = min(rng.uniform(0.6, 1.4), 0.97)
        results["img"] = results["img"].copy()
        for eye in [rng.choice(eyes)] if rng.random() < 0.2 else eyes:
            lid = _Lid(results["keypoints"][0, eye], closure)
            if lid.width >= _NARROWEST:
                lid.warp(results["img"])
                for key, markups in labels.items():
                    moved = lid.move(results[key]).astype(np.float32)
                    results[key] = np.where(_under_lids(markups), results[key], moved)
        return results


def _shut(points: np.ndarray, markups: Sequence[Markup], ajar: float = 0.0) -> np.ndarray:
    """These markups' points, one after another, with all eyes shut, or those under ``ajar``."""
    shut, start = points.reshape(-1, 2).copy(), 0
    for markup in markups:
        for name in ("left_eye", "right_eye"):
            eye = start + np.array(markup.parts.get(name, ()), int)
            if len(eye) >= 6 and np.isfinite(shut[eye]).all():
                lid = _Lid(shut[eye], _SHUT)
                if ajar:
                    lid.closure = min(1 - ((lid.lower - lid.upper) / lid.width / ajar) ** 2, _SHUT)
                if lid.closure > 0:
                    shut[eye] = lid.move(shut[eye])
        start += markup.num_points
    return shut.reshape(points.shape)


def _under_lids(markups: Sequence[Markup]) -> np.ndarray:
    """``(K, 1)``, over these markups' points: those of the irises, which a lid slides over."""
    masks = [np.isin(np.arange(markup.num_points), markup.irises) for markup in markups]
    return np.concatenate(masks)[:, None]


class _Lid:
    """A shift across the line between an eye's corners: greatest at the upper lid's edge."""

    def __init__(self, outline: np.ndarray, closure: float) -> None:
        self.corner = outline[outline[:, 0].argmin()]
        axis = outline[outline[:, 0].argmax()] - self.corner
        self.width = max(float(np.hypot(*axis)), 1e-6)
        self.along = axis / self.width
        self.down = np.array([-self.along[1], self.along[0]])
        heights = (outline - self.corner) @ self.down
        self.upper, self.lower, self.closure = heights.min(), heights.max(), closure

    def move(self, points: np.ndarray, back: bool = False) -> np.ndarray:
        """Where ``(..., 2)`` points go as the eye closes, or with ``back`` where they came from."""
        share = ((points - self.corner) @ self.along / self.width).clip(0, 1)
        height, arc = (points - self.corner) @ self.down, np.minimum(4.5 * share * (1 - share), 1)
        top, bottom = self.upper * arc - _LID * self.width, self.lower * arc
        drop = (self.lower - self.upper) * arc * self.closure
        edge = self.upper * arc + back * drop
        weight = np.minimum(
            (height - top) / (edge - top), (bottom - height) / (bottom - edge + 1e-6)
        )
        return points + ((-drop if back else drop) * weight.clip(0))[..., None] * self.down

    def warp(self, image: np.ndarray) -> None:
        centre, limit = self.corner + self.along * self.width / 2, image.shape[1::-1]
        left, top = (centre - self.width).astype(int).clip(0, limit)
        right, bottom = (centre + self.width).astype(int).clip(0, limit)
        if right > left and bottom > top:
            pixels = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=2)
            x, y = self.move(pixels, back=True).astype(np.float32).transpose(2, 0, 1)
            image[top:bottom, left:right] = cv2.remap(image, x, y, cv2.INTER_LINEAR)
