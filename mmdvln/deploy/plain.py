"""MMDeploy's own kind of file, for the models that ``Landmarker`` cannot run.

Those are a decision alone, and heads or codecs that ``decoding`` does not know. The file takes
normalised crops and gives what the head gives.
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
from mmdvln.deploy.codecs import DECODERS
from mmdvln.deploy.decoding import HEADS, REGRESSION_HEADS, raw_outputs
from mmdvln.deploy.parity import CHANCE, ParityError
from mmdvln.dvln import FlipArbiter
from mmdvln.geometry import width_height
from mmdvln.settings.tree import decoding_head, head_kind, kind, nodes


def why_plain(config: Config) -> str | None:
    """Why the runtime cannot run a config's top-down model; ``None`` if nothing is against it."""
    model = config.get("model") or {}
    if kind(model) not in ("TopdownPoseEstimator", "DANet", "FlipArbiter"):
        return None
    head = model["head"]["head"] if kind(model["head"]) == "MultiMarkupHead" else model["head"]
    if head_kind(head) == "MultiMarkupRegressionHead":
        return None
    if kind(head) not in (*HEADS, *REGRESSION_HEADS):
        return f"Landmarker cannot take points from a {kind(head)}"
    if kind(head.get("decoder")) not in DECODERS:
        return f"Landmarker cannot decode {kind(head.get('decoder')) or 'a head without a decoder'}"
    if (model.get("test_cfg") or {}).get("output_keypoint_indices") is not None:
        return "Landmarker cannot apply test_cfg.output_keypoint_indices"
    return None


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
    outputs = wrapped.by_name(inputs)
    names, wanted = list(outputs), [output.numpy() for output in outputs.values()]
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
        return tuple(self.by_name(inputs).values())

    def by_name(self, inputs: Tensor) -> dict[str, Tensor]:
        decision = {}
        if isinstance(self.model, FlipArbiter):
            decision["mirror"] = chance = self.model.mirror_chance(inputs)
            inputs = torch.where((chance > 0.5)[:, None, None, None], inputs.flip(3), inputs)
        return raw_outputs(self.model.head(self.model.extract_feat(inputs))) | decision


def _input_size(config: Config) -> tuple[int, int]:
    decoder = decoding_head(config.model.head).get("decoder")
    step = decoder or next(nodes(config.test_dataloader, "TopdownAffine", "CropFace"))
    return width_height(step.get("input_size") or step["size"])
