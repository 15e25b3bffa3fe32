"""Mirror faces: to one side, or at random."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.geometry import mirror_box, mirror_points
from mmdvln.markups import Markup
from mmdvln.markups.samples import labelled_points, sample_markup
from mmdvln.markups.sides import facing


def side_sign(side: str) -> int:
    """-1 for the image's left and 1 for its right."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right'; got {side!r}")
    return 1 if side == "right" else -1


@TRANSFORMS.register_module()
class FlipStandardizeTransform(BaseTransform):
    """Turn every face to one side: the paper's dataset standardization.

    It mirrors ``img``, ``keypoints``, ``keypoints_visible``, ``bbox`` and ``yaw``, renumbers the
    points by the sample's ``markup`` or its dataset's metainfo, and sets ``flip``. It goes where
    MMPose's ``RandomFlip`` does. It reads the labels, so it belongs in no test pipeline.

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
        markup = results["markup"] = sample_markup(results)
        results.setdefault("flip", False)
        wanted = self.markups is None or markup.name in self.markups
        if wanted and (self.strict or _can_mirror(markup)):
            if self._turn(results, markup) * self.sign < 0:
                _mirror(results, markup)
            results["standardized"] = True
        return results

    def _turn(self, results: dict[str, Any], markup: Markup) -> float:
        if self.source != "landmarks" and results.get("yaw") is not None:
            return results["yaw"]
        if self.source == "yaw":
            raise ValueError(f"{results.get('img_path')} has no yaw label; use source='landmarks'")
        if markup.side_points is None and "flip_pairs" not in results:  # a metainfo has those
            raise ValueError(f"{markup} has no side_points, so its faces need a yaw label")
        return facing(markup, labelled_points(results))


@TRANSFORMS.register_module()
class RandomMirror(BaseTransform):
    """Mirror a face at random, by its own markup's flip map.

    One with no map is left alone, with a warning. A standardized face is left alone too, unless a
    teacher has labelled it. It then trains only the teacher's markups when it is mirrored.

    Args:
        prob: The chance of mirroring.
    """

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        markup = results["markup"] = sample_markup(results)
        one_sided = results.get("standardized", False)
        if not _can_mirror(markup) or (one_sided and "pseudo_labels" not in results):
            return results
        if sample_rng(results).random() < self.prob:
            _mirror(results, markup)
            if one_sided:
                results["keypoints_visible"] = np.zeros_like(results["keypoints_visible"])
                results.pop("keypoints_hidden", None)
        return results


def _can_mirror(markup: Markup) -> bool:
    if markup.flip is None:
        warnings.warn(
            f"{markup} has no flip map, so its faces are never mirrored. `mmdvln init` infers one.",
            stacklevel=1,
        )
    return markup.flip is not None


def _mirror(results: dict[str, Any], markup: Markup) -> None:
    if markup.flip is None:
        raise ValueError(f"{markup} has no flip map, so its faces cannot be mirrored")
    if results["keypoints"].shape[1] != markup.num_points:
        raise ValueError(
            f"{results.get('img_path')} has {results['keypoints'].shape[1]} points and the flip "
            f'map of {markup}. In place of CombinedDataset, use type="MultiMarkupDataset".'
        )
    flip, width = np.array(markup.flip), results["img"].shape[1]
    results["img"] = cv2.flip(results["img"], 1)
    results["keypoints"] = mirror_points(results["keypoints"], width, flip)
    for key in ("keypoints_visible", "keypoints_hidden"):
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
