"""MMDeploy's ``PoseDetection`` task for our models, which all its tools and functions go through.

MMDeploy picks a task by a name from a closed list, so ours takes the stock one's place in the
registry. A config that uses none of our types still gets the stock task itself.
"""

from __future__ import annotations

import copy
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mmcv
import numpy as np
from mmdeploy.codebase.mmpose.deploy.pose_detection import MMPOSE_TASK, PoseDetection
from mmdeploy.codebase.mmpose.deploy.pose_detection_model import build_pose_detection_model
from mmdeploy.utils import Backend, get_backend, get_ir_config
from mmengine.config import Config
from mmpose.models import TopdownPoseEstimator
from mmpose.registry import MODELS
from mmpose.structures import PoseDataSample
from mmpose.visualization import PoseLocalVisualizer
from torch import nn

from mmdvln.deploy import sdk
from mmdvln.deploy.backend_model import BackendModel
from mmdvln.deploy.road import Road
from mmdvln.settings.checks import refuse
from mmdvln.settings.running import check_for_inference
from mmdvln.settings.tree import kind, uses_ours


def is_ours(config: Config) -> bool:
    """Whether a top-down model, or what feeds it in a test, has one of our types in it."""
    if not uses_ours({key: config.get(key) for key in ("model", "test_dataloader")}):
        return False
    estimator = MODELS.get(kind(config.get("model")))
    return isinstance(estimator, type) and issubclass(estimator, TopdownPoseEstimator)


@MMPOSE_TASK.register_module("PoseDetection", force=True)
class MarkupDetection(PoseDetection):
    """Exports, runs and describes to the SDK the markup that ``model.test_cfg.markup`` picks."""

    def __new__(cls, model_cfg: Config, deploy_cfg: Config, device: str) -> Any:
        if is_ours(model_cfg):
            return super().__new__(cls)
        return PoseDetection(model_cfg, deploy_cfg, device)

    def __init__(self, model_cfg: Config, deploy_cfg: Config, device: str) -> None:
        importlib.import_module("mmdvln.deploy.rewriters")
        model_cfg.model.test_cfg = model_cfg.model.get("test_cfg") or {}
        super().__init__(model_cfg, deploy_cfg, device)
        self._model: Any = None

    def build_pytorch_model(self, *args: Any, **kwargs: Any) -> nn.Module:
        self._model = super().build_pytorch_model(*args, **kwargs)
        return self._model

    def create_input(self, *args: Any, **kwargs: Any) -> Any:
        """An export's last call to its task, before the model is traced."""
        if self._model is not None:
            self._model.road = self._open_road(self._model)
        return super().create_input(*args, **kwargs)

    def get_preprocess(self, *args: Any, **kwargs: Any) -> list[dict[str, Any]]:
        """``--dump-info`` writes its files before the export starts, so that is checked here."""
        road = self._open_road(super().build_pytorch_model(), loaded=False)
        refuse(self.model_cfg, sdk.faults(road))
        return sdk.preprocess(road)

    def get_postprocess(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return sdk.postprocess(Road(self.model_cfg, self.deploy_cfg))

    def build_backend_model(
        self,
        model_files: Sequence[str] = (),
        data_preprocessor_updater: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> nn.Module:
        check_for_inference(self.model_cfg)
        # MMDeploy would build the head to decode with, and ours cannot be built on their own.
        headless = copy.deepcopy(self.model_cfg)
        del headless.model["head"]
        if get_backend(self.deploy_cfg) == Backend.SDK:
            return build_pose_detection_model(model_files, headless, self.deploy_cfg, self.device)
        preprocessor = self.model_cfg.model.data_preprocessor
        if data_preprocessor_updater is not None:
            preprocessor = data_preprocessor_updater(preprocessor)
        road = Road(self.model_cfg, self.deploy_cfg)
        model = BackendModel(road, model_files, self.device, headless, preprocessor, **kwargs)
        return model.eval().to(self.device)

    def visualize(
        self,
        image: str | np.ndarray,
        result: PoseDataSample,
        output_file: str,
        window_name: str = "",
        show_result: bool = False,
        **kwargs: Any,
    ) -> None:
        """Points alone. MMDeploy would join them as the test set's markup, whichever they are."""
        if isinstance(image, str):
            image = mmcv.imread(image, channel_order="rgb")
        name = Path(output_file or window_name).stem
        PoseLocalVisualizer(name, radius=2).add_datasample(
            name, image, result, draw_gt=False, show=show_result, out_file=output_file, kpt_thr=0
        )

    def _open_road(self, model: nn.Module, loaded: bool = True) -> Road:
        """Refuse an export that cannot work, or else tell MMDeploy of the outputs for the SDK."""
        check_for_inference(self.model_cfg)
        road = Road(self.model_cfg, self.deploy_cfg)
        refuse(self.model_cfg, road.faults(model, loaded))
        get_ir_config(self.deploy_cfg)["output_names"] = road.outputs
        return road
