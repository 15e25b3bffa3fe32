"""Mirror a sample, with all of its labels."""

from __future__ import annotations

import warnings
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.geometry import mirror_box, mirror_points
from mmdvln.markups import Markup
from mmdvln.markups.samples import sample_markup


@TRANSFORMS.register_module()
class RandomMirror(BaseTransform):
    """Mirror a face at random, by its own markup's flip map.

    A face with no flip map is left alone. A standardized face is mirrored only if it has
    pseudo-labels, and then trains only those.

    Args:
        prob: The probability per face.
    """

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        markup = results["markup"] = sample_markup(results)
        one_sided = results.get("standardized", False)
        if not can_mirror(markup) or (one_sided and "pseudo_labels" not in results):
            return results
        if sample_rng(results).random() < self.prob:
            mirror_sample(results, markup)
            if one_sided:
                results["keypoints_visible"] = np.zeros_like(results["keypoints_visible"])
                results.pop("keypoints_hidden", None)
        return results


def can_mirror(markup: Markup) -> bool:
    """Whether a markup has a flip map. If not, that is said once."""
    if markup.flip is None:
        warnings.warn(
            f"{markup} has no flip map, so its faces are never mirrored. `mmdvln init` infers one.",
            stacklevel=1,
        )
    return markup.flip is not None


def mirror_sample(results: dict[str, Any], markup: Markup) -> None:
    """Mirror a sample in place, and record that as MMPose's ``RandomFlip`` does."""
    if markup.flip is None:
        raise ValueError(f"{markup} has no flip map, so its faces cannot be mirrored")
    if results["keypoints"].shape[1] != markup.num_points:
        raise ValueError(
            f"{results.get('img_path')} has {results['keypoints'].shape[1]} points and the flip "
            f'map of {markup}. In place of CombinedDataset, use type="MultiMarkupDataset".'
        )
    flip, width = np.array(markup.flip), results["img"].shape[1]
    results["img"] = cv2.flip(results["img"], 1)
    if "img_mask" in results:
        results["img_mask"] = np.ascontiguousarray(results["img_mask"][:, ::-1])
    results["keypoints"] = mirror_points(results["keypoints"], width, flip)
    for key in ("keypoints_visible", "keypoints_hidden", "keypoints_covered"):
        if key in results:
            results[key] = results[key][:, flip]
    if "depth" in results:
        results["depth"] = results["depth"][flip]
    if "pseudo_labels" in results:
        results["pseudo_labels"] = mirror_points(
            results["pseudo_labels"], width, results["pseudo_table"].flip
        )
    if "bbox" in results:
        results["bbox"] = mirror_box(results["bbox"], width)
    if "bbox_center" in results:
        results["bbox_center"] = mirror_points(results["bbox_center"], width)
    if results.get("yaw") is not None:
        results["yaw"] = -results["yaw"]
    results["flip"] = not results.get("flip", False)
    results["flip_direction"] = "horizontal" if results["flip"] else None
