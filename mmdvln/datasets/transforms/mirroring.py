"""Mirror faces: to one side, or at random."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.geometry import mirror_box, mirror_points
from mmdvln.markups import Markup, get_markup


def side_sign(side: str) -> int:
    """-1 for the image's left and 1 for its right."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right'; got {side!r}")
    return 1 if side == "right" else -1


@TRANSFORMS.register_module()
class FlipStandardizeTransform(BaseTransform):
    """Turn every face to one side: the paper's dataset standardization.

    It mirrors ``img``, ``keypoints``, ``keypoints_visible``, ``bbox`` and ``yaw``, renumbers the
    points by the sample's ``markup``, and sets ``flip``. It reads the labels, so it belongs in
    training pipelines only.

    Args:
        side: The side of the image that noses will point to.
        source: Where a face's side comes from: its ``yaw`` label, its ``landmarks``, or with
            ``auto`` the label where there is one.
        markups: Standardize only faces in these markups. All by default.
        strict: Whether a markup with no flip map is an error. If not, its faces are left alone.
    """

    def __init__(
        self,
        side: str = "left",
        source: str = "auto",
        markups: Sequence[str] | None = None,
        strict: bool = True,
    ) -> None:
        if source not in ("auto", "yaw", "landmarks"):
            raise ValueError(f"source must be 'auto', 'yaw' or 'landmarks'; got {source!r}")
        self.sign = side_sign(side)
        self.source = source
        self.markups = markups
        self.strict = strict

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        markup = results["markup"] = get_markup(results["markup"])
        results.setdefault("flip", False)
        wanted = self.markups is None or markup.name in self.markups
        if wanted and (self.strict or markup.flip):
            if self._turn(results, markup) * self.sign < 0:
                _mirror(results, markup)
            results["standardized"] = True
        return results

    def _turn(self, results: dict[str, Any], markup: Markup) -> float:
        if self.source != "landmarks" and results.get("yaw") is not None:
            return results["yaw"]
        if self.source == "yaw":
            raise ValueError(f"{results.get('img_path')} has no yaw label; use source='landmarks'")
        if markup.side_points is None:
            raise ValueError(f"{markup} has no side_points, so its faces need a yaw label")
        labelled = results["keypoints_visible"][0, :, None] > 0
        return markup.side(np.where(labelled, results["keypoints"][0], np.nan))


@TRANSFORMS.register_module()
class RandomMirror(BaseTransform):
    """Mirror a face at random, by its own markup's flip map. One with no map is left alone.

    A standardized face is left alone too, unless a teacher has labelled it. It then trains only
    the teacher's markups when it is mirrored.

    Args:
        prob: The chance of mirroring.
    """

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        markup = results["markup"] = get_markup(results["markup"])
        one_sided = results.get("standardized", False)
        if markup.flip is None or (one_sided and "taught" not in results):
            return results
        if sample_rng(results).random() < self.prob:
            _mirror(results, markup)
            if one_sided:
                results["keypoints_visible"] = np.zeros_like(results["keypoints_visible"])
                results.pop("keypoints_hidden", None)
        return results


def _mirror(results: dict[str, Any], markup: Markup) -> None:
    if markup.flip is None:
        raise ValueError(f"{markup} has no flip map, so its faces cannot be mirrored")
    flip, width = np.array(markup.flip), results["img"].shape[1]
    results["img"] = cv2.flip(results["img"], 1)
    results["keypoints"] = mirror_points(results["keypoints"], width, flip)
    for key in ("keypoints_visible", "keypoints_hidden"):
        if key in results:
            results[key] = results[key][:, flip]
    if "taught" in results:
        results["taught"] = mirror_points(results["taught"], width, results["taught_table"].flip)
    if "bbox" in results:
        results["bbox"] = mirror_box(results["bbox"], width)
    if "bbox_center" in results:
        results["bbox_center"] = mirror_points(results["bbox_center"], width)
    if results.get("yaw") is not None:
        results["yaw"] = -results["yaw"]
    results["flip"] = not results.get("flip", False)
