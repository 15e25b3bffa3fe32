"""MMDeploy's own kind of file, for the models that ``Landmarker`` cannot run.

Those are the ones with one of MMPose's heads, or a decision alone, or an input that is not square.
The file takes normalised crops and gives what the head gives.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from mmengine.config import Config
from torch import Tensor, nn

from mmdvln.deploy import graph
from mmdvln.deploy.parity import CHANCE, ParityError
from mmdvln.dvln import FlipArbiter
from mmdvln.geometry import width_height
from mmdvln.settings.tree import decoding_head, kind, nodes


def needs_plain(config: Config) -> bool:
    """Whether a config's model is a top-down one that the runtime cannot run."""
    model = config.get("model") or {}
    if kind(model) not in ("TopdownPoseEstimator", "DANet", "FlipArbiter"):
        return False
    width, height = _input_size(config)
    return kind(model["head"]) != "MultiMarkupRegressionHead" or width != height


@torch.no_grad()
def write_plain(model: Any, config: Config, deploy_config: Config, path: Path) -> list[str]:
    """Write the file, compare it with PyTorch, and return a description of each tensor."""
    width, height = _input_size(config)
    channels, fixed = (
        len(getattr(model.data_preprocessor, "mean", range(3))),
        graph.fixed_batch(model),
    )
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(1 if fixed else 3, channels, height, width, generator=generator)
    wrapped = _Outputs(model)
    wanted = [output.numpy() for output in wrapped(inputs)]
    names = _names(model, wanted)
    axes = {} if fixed else {name: {0: "faces"} for name in ("input", *names)}
    graph.run_mmdeploy(wrapped, {"input": inputs[:2]}, names, axes, deploy_config, path)

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    found = session.run(names, {"input": inputs.numpy()})
    for name, theirs, ours in zip(names, found, wanted, strict=True):
        scale = max(float(np.abs(ours).max()), 1.0)
        if theirs.shape != ours.shape or not np.abs(theirs - ours).max() <= CHANCE * scale:
            raise ParityError(f"the export's {name} differs from PyTorch's")
    shapes = zip(("input", *names), (inputs.shape, *(x.shape for x in wanted)), strict=True)
    batch = "1" if fixed else "N"
    return [f"{name} ({', '.join([batch, *map(str, shape[1:])])})" for name, shape in shapes]


class _Outputs(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model: Any = model
        self.eval()

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        decision = []
        if isinstance(self.model, FlipArbiter) and not self.model.own_head:
            decision = [self.model.mirror_chance(inputs)]
            inputs = torch.where((decision[0] > 0.5)[:, None, None, None], inputs.flip(3), inputs)
        outputs = self.model._forward(inputs)
        return *((outputs,) if isinstance(outputs, Tensor) else outputs), *decision


def _input_size(config: Config) -> tuple[int, int]:
    decoder = decoding_head(config.model.head).get("decoder")
    step = decoder or next(nodes(config.test_dataloader, "TopdownAffine", "CropFace"))
    return width_height(step.get("input_size") or step["size"])


def _names(model: Any, outputs: list[np.ndarray]) -> list[str]:
    """MMDeploy's names for a heatmap and for SimCC, and ours for our own head."""
    decision = ["mirror"] if isinstance(model, FlipArbiter) else []
    if extras := getattr(model.head, "extras", None):
        return ["points", "scores", *decision, *extras]
    count = len(outputs) - len(decision)
    if count == 2:
        pair = ["points", "scores"] if outputs[1].ndim == 2 else ["simcc_x", "simcc_y"]
        return pair + decision
    return [f"output{index or ''}" for index in range(count)] + decision
