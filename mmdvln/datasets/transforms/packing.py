"""Turn a sample into what MMPose's estimators take."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmengine.structures import InstanceData
from mmpose.registry import TRANSFORMS
from mmpose.structures import PoseDataSample

_META_KEYS = (
    *("id", "img_path", "ori_shape", "dataset_name", "subset", "markup", "flip", "yaw"),
    *("input_size", "input_center", "input_scale", "face_size", "pseudo_table", "flip_indices"),
    *("derived", "no_face", "turned_away"),
)
_INSTANCE_KEYS = {
    "bbox": "bboxes",
    "bbox_score": "bbox_scores",
    "keypoints": "keypoints",
    "keypoints_visible": "keypoints_visible",
}


@TRANSFORMS.register_module()
class PackFace(BaseTransform):
    """``GenerateTarget`` and ``PackPoseInputs`` in one faster step, which keeps the markup.

    Labels are fractions of the crop. Unlike in ``RegressionLabel``, points outside it still train.

    Args:
        pack_transformed: Also keep the points in crop pixels, for ``browse_dataset.py``.
    """

    def __init__(self, pack_transformed: bool = False) -> None:
        self.pack_transformed = pack_transformed

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        sample, instances = PoseDataSample(), InstanceData()
        meta = {key: results[key] for key in _META_KEYS if key in results}
        for key, name in _INSTANCE_KEYS.items():
            if key in results:
                instances.set_field(results[key], name)
        size = np.array(results["input_size"], np.float32)
        if "transformed_keypoints" in results:
            points, labels = results["transformed_keypoints"], InstanceData()
            labels.set_field(torch.from_numpy(points / size), "keypoint_labels")
            labels.set_field(torch.from_numpy(results["keypoints_visible"]), "keypoint_weights")
            sample.gt_instance_labels = labels
            if self.pack_transformed:
                instances.set_field(points, "transformed_keypoints")
        if "pseudo_labels" in results:
            meta["pseudo_labels"] = results["pseudo_labels"] / size
        if "depth" in results:
            meta["depth"] = results["depth"] / size[0]
        if "covered" in results and results["covered"].any():
            meta["covered"] = results["covered"]
        if "keypoints_hidden" in results:
            meta["hidden"] = results["keypoints_hidden"][0]
        sample.gt_instances = instances
        for key, value in meta.items():
            sample.set_field(value, key, field_type="metainfo")
        planes = np.array(cv2.split(results["img"]))
        return {"inputs": torch.from_numpy(planes), "data_samples": sample}
