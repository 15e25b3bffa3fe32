"""Our face detector as an MMDetection model, which is the kind that ``MMPoseInferencer`` takes."""

from __future__ import annotations

import sys
from typing import Any

import torch
from mmengine.runner import CheckpointLoader
from mmengine.structures import InstanceData
from torch import nn

_WEIGHTS = "mmdvln://detector"


class InferencerDetector(nn.Module):
    """Gives boxes that are tight around where a face's landmarks will be, as training's are."""

    def __init__(self) -> None:
        from mmdvln.runtime.detection.detector import (
            Detector,  # here, so that training loads no ONNX Runtime
        )

        super().__init__()
        self._detect = Detector()

    def test_step(self, data: dict[str, Any]) -> list[Any]:
        for planes, sample in zip(data["inputs"], data["data_samples"], strict=True):
            faces = self._detect(planes.permute(1, 2, 0).contiguous().numpy())
            sample.pred_instances = InstanceData(
                bboxes=torch.tensor([list(face.placement.box) for face in faces]).reshape(-1, 4),
                scores=torch.tensor([face.score for face in faces]),
                labels=torch.zeros(len(faces), dtype=torch.long),
            )
        return data["data_samples"]


def offer_to_the_inferencer() -> None:
    """Add the detector to MMPose's table of defaults, under our own datasets' names alone.

    Without an entry, ``MMPoseInferencer`` would take a whole photo for one face.
    """
    if (utils := sys.modules.get("mmpose.apis.inferencers.utils")) is None:
        return
    pipeline = [{"type": "LoadImageFromFile"}, {"type": "PackDetInputs", "meta_keys": ()}]
    config = {
        "model": {"type": InferencerDetector},
        "test_dataloader": {"dataset": {"type": "BaseDetDataset", "pipeline": pipeline}},
        "visualizer": {"type": "DetLocalVisualizer", "name": "detector"},
    }
    for module_name in ("face_dataset", "mixed_dataset"):
        entry = {"model": config, "weights": _WEIGHTS, "cat_ids": (0,)}
        utils.default_det_models[module_name] = entry


@CheckpointLoader.register_scheme(_WEIGHTS, force=True)
def _describe_detector(filename: str, map_location: Any = None) -> dict[str, Any]:
    """The detector loads its own weights. MMDetection wants a checkpoint for the classes' names."""
    return {"state_dict": {}, "meta": {"dataset_meta": {"classes": ("face",), "palette": "random"}}}
