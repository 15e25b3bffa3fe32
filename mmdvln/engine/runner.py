"""MMEngine's runner, made to load only data from a checkpoint, and to run on several CPUs."""

from __future__ import annotations

import os
from typing import Any
from unittest import mock

import torch
from mmengine.runner import Runner
from torch import nn

from mmdvln.models.stored import only_data


class FaceRunner(Runner):
    """Takes the same configs as ``Runner``. Without a GPU, a distributed run uses gloo."""

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if not self.distributed or torch.cuda.is_available():
            return super().setup_env(env_cfg)
        if self.launcher == "pytorch" and "RANK" not in os.environ:
            raise ValueError("--launcher pytorch needs RANK and WORLD_SIZE; start it with torchrun")
        options = {**env_cfg.get("dist_cfg", {}), "backend": "gloo"}
        # Each launcher of MMEngine 0.10 picks a GPU, whether or not there is one.
        with mock.patch.object(torch.cuda, "set_device"):
            super().setup_env({**env_cfg, "dist_cfg": options})

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> Any:
        if self.distributed and not torch.cuda.is_available():
            unused = self.cfg.get("find_unused_parameters", False)
            usual = {"broadcast_buffers": False, "find_unused_parameters": unused}
            model_wrapper_cfg = {"device_ids": None, **(model_wrapper_cfg or usual)}
        return super().wrap_model(model_wrapper_cfg, model)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> Any:
        with only_data(filename):
            return super().load_checkpoint(filename, *args, **kwargs)
