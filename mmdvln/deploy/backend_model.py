"""An exported file as a model, for MMDeploy's ``inference_model`` and ``tools/test.py``."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdeploy.codebase.mmpose.deploy.pose_detection_model import End2EndModel
from mmdeploy.utils import get_ir_config
from mmengine.config import Config
from mmengine.structures import InstanceData
from mmpose.registry import KEYPOINT_CODECS, MODELS
from mmpose.utils.typing import ConfigType, SampleList
from torch import Tensor

from mmdvln.deploy.road import SDK_OUTPUTS, Road


class BackendModel(End2EndModel):
    """Reads the outputs that the deploy config names, and gives points in the image."""

    def __init__(
        self,
        road: Road,
        files: Sequence[str],
        device: str,
        model_cfg: Config,
        data_preprocessor: ConfigType,
        **kwargs: Any,
    ) -> None:
        deploy_cfg = copy.deepcopy(road.deploy_config)
        get_ir_config(deploy_cfg)["output_names"] = road.named
        preprocessor = MODELS.build(data_preprocessor)
        super().__init__(road.backend, files, device, deploy_cfg, model_cfg, preprocessor, **kwargs)
        self.road = road
        self.codec = KEYPOINT_CODECS.build(road.codec) if road.is_raw else None

    def forward(
        self, inputs: Tensor, data_samples: SampleList, mode: str = "predict", **kwargs: Any
    ) -> SampleList:
        if mode != "predict":
            raise ValueError(f"An exported model can only predict; got mode={mode!r}")
        found = self.wrapper({self.input_name: inputs.contiguous().to(self.device)})
        arrays = {name: found[name].cpu().numpy() for name in self.road.named}
        faces = ({name: x[face] for name, x in arrays.items()} for face in range(len(inputs)))
        return self.pack_result(list(map(self._instance, faces)), data_samples)

    def _instance(self, outputs: dict[str, np.ndarray]) -> InstanceData:
        """One face's points in crop pixels, and its scores."""
        size = np.array(self.road.input_size, np.float32)
        if self.codec is not None and not self.road.simcc_is_decoded:
            # A heatmap codec takes one face's maps, and the others take a batch.
            points, scores = self.codec.decode(
                *(x if x.ndim == 3 else x[None] for x in outputs.values())
            )
            scores = scores[0] if isinstance(scores, tuple) else scores  # and the visibilities
            return InstanceData(keypoints=points, keypoint_scores=scores)
        if "points" in outputs:
            points, scores = outputs["points"] * size, outputs["scores"]
        elif "output" in outputs:
            points, scores = outputs["output"][:, :2] * size, outputs["output"][:, 2]
        else:
            points, scores = (outputs[name] for name in SDK_OUTPUTS)
            points = points if self.road.is_raw else points * size / self.road.pixels
        return InstanceData(keypoints=points[None], keypoint_scores=scores.reshape(1, -1))
