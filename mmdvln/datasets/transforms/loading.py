"""Get a sample's pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.media import as_bgr, read_image


@TRANSFORMS.register_module()
class LoadFace(BaseTransform):
    """Set ``img`` to upright BGR pixels, from an array, the training cache or the file.

    Note:
        The cache holds only the region around the face, so the labels are moved into that region.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        cache = results.pop("face_cache", None)
        if "img" in results:
            results["img"] = as_bgr(results["img"])
        elif cache is None:
            results["img"] = read_image(results["img_path"])
        else:
            results["img"], origin, factor = cache[results["id"]]
            origin = origin.astype(np.float32)
            for key in ("keypoints", "bbox", "pseudo_labels"):
                if key in results:
                    value = results[key]
                    results[key] = ((value.reshape(-1, 2) - origin) / factor).reshape(value.shape)
            if "depth" in results:
                results["depth"] = results["depth"] / factor
        results["img_shape"] = results["ori_shape"] = results["img"].shape[:2]
        return results
