"""Dataset standardization (section 3.2): every training face is turned to one side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.transforms.mirroring import can_mirror, mirror_sample
from mmdvln.markups import Markup
from mmdvln.markups.samples import labelled_points, sample_markup
from mmdvln.markups.sides import facing, side_sign
from mmdvln.settings.running import check_run


@TRANSFORMS.register_module()
class FlipStandardizeTransform(BaseTransform):
    """Mirror the faces that look away from ``side``, and renumber their points.

    It goes where MMPose's ``RandomFlip`` does. It reads the labels, so it belongs in no test
    pipeline.

    Required Keys:

    - img
    - keypoints
    - keypoints_visible
    - markup, or else dataset_name and flip_indices
    - yaw (optional)

    Modified Keys:

    - img
    - keypoints
    - keypoints_visible
    - bbox, bbox_center, img_mask (optional)
    - yaw, depth, keypoints_hidden, keypoints_covered, pseudo_labels (optional)

    Added Keys:

    - flip
    - flip_direction
    - markup
    - standardized (for the markups that it turns)

    Example:
        ``dict(type="FlipStandardizeTransform", side="left")``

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
        check_run()
        markup = results["markup"] = sample_markup(results)
        results.setdefault("flip", False)
        results.setdefault("flip_direction", None)
        wanted = self.markups is None or markup.name in self.markups
        if wanted and (self.strict or can_mirror(markup)):
            if self._looks_to(results, markup) * self.sign < 0:
                mirror_sample(results, markup)
            results["standardized"] = True
        return results

    def _looks_to(self, results: dict[str, Any], markup: Markup) -> float:
        """Positive for a face that looks to the image's right, and negative for its left."""
        if self.source != "landmarks" and results.get("yaw") is not None:
            return results["yaw"]
        if self.source == "yaw":
            raise ValueError(f"{results.get('img_path')} has no yaw label; use source='landmarks'")
        if markup.side_points is None and "flip_pairs" not in results:  # a metainfo has those
            raise ValueError(f"{markup} has no side_points, so its faces need a yaw label")
        return facing(markup, labelled_points(results))
