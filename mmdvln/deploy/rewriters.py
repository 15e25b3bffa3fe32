"""What MMDeploy swaps in while it exports. Our task imports this, as do our deploy configs.

On a small network each operator's overhead counts, so the heads are traced in leaner forms. They
compute the same thing, which every export checks.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from mmdeploy.core import FUNCTION_REWRITER
from mmpose.models import TopdownPoseEstimator
from torch import Tensor, nn
from torch.nn import functional

from mmdvln.deploy.ncnn_layers import pool_positions
from mmdvln.deploy.outputs import road_outputs
from mmdvln.dvln import CandidateDecisionHead, MultiMarkupRegressionHead
from mmdvln.models.heads.readouts import _OFFSET_SCALE, read_spatial
from mmdvln.models.heads.whole_face import WholeFace


@FUNCTION_REWRITER.register_rewriter("torch.onnx.export")
def export_by_tracing(model: nn.Module, *args: Any, **kwargs: Any) -> Any:
    """MMDeploy 1.3 is written for the tracing exporter, which is no longer torch's default."""
    context = FUNCTION_REWRITER.get_context()
    modules = context.cfg.get("codebase_config", {}).get("module", ())
    asked = hasattr(model, "road") or __name__ in modules
    if asked and "dynamo" in inspect.signature(context.origin_func).parameters:
        kwargs["dynamo"] = False
    return context.origin_func(model, *args, **kwargs)


@FUNCTION_REWRITER.register_rewriter("mmpose.models.TopdownPoseEstimator.forward")
def give_road_outputs(self: TopdownPoseEstimator, inputs: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Our task gives our models a ``road``. Any other is traced as MMDeploy traces it."""
    if hasattr(self, "road"):
        return road_outputs(self, inputs, self.road)
    return super(TopdownPoseEstimator, self).forward(inputs, *args, **kwargs)


@FUNCTION_REWRITER.register_rewriter("mmdvln.dvln.MultiMarkupRegressionHead.forward")
def read_folded_tables(
    self: MultiMarkupRegressionHead,
    feats: Sequence[Tensor],
    rows: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """The spatial read-out, with its scales and the scores' calibration folded into the weights."""
    if self.regressors[self.markup().name].readout is not read_spatial:
        return FUNCTION_REWRITER.get_context().origin_func(self, feats, rows)
    rows = self.rows(self.markup()) if rows is None else rows
    finders, weights, biases = [], [], []
    for regressor in self.regressors.values():
        slope, intercept = regressor.calibration.tolist()
        scales = torch.tensor([_OFFSET_SCALE, _OFFSET_SCALE, slope])
        finders.append(regressor.weight[:, 3])
        weights.append(regressor.weight[:, :3] * scales[:, None])
        biases.append(regressor.bias * scales + torch.tensor([0, 0, intercept]))
    finder, bias = (torch.cat(table)[rows] for table in (finders, biases))
    # As (3, R, C), the product below is three long loops, and not three for each row.
    weight = torch.cat(weights).transpose(0, 1).index_select(1, rows)

    height, width = map(int, feats[-1].shape[2:])
    grid = [((x + 0.5) / width, (y + 0.5) / height, 0) for y in range(height) for x in range(width)]
    cells = _cells(feats[-1])
    maps = (finder @ cells).softmax(2)
    pooled = maps @ cells.transpose(1, 2)
    values = (pooled[:, None] * weight).sum(3).transpose(1, 2) + bias + maps @ torch.tensor(grid)
    points, logits = values.split([2, 1], 2)
    extras = self.whole_face(feats[-1], self.table, rows) if self.whole_face else []
    return points, logits.flatten(1).sigmoid(), *extras


@FUNCTION_REWRITER.register_rewriter(
    "mmdvln.models.backbones.position_pooling.PositionPooling.forward", backend="ncnn"
)
def pool_in_ncnns_layers(self: nn.Module, maps: Sequence[Tensor]) -> Tensor:
    return pool_positions(self, maps)


@FUNCTION_REWRITER.register_rewriter("mmdvln.dvln.CandidateDecisionHead.forward")
def decide_on_cells(self: CandidateDecisionHead, feats: Sequence[Tensor]) -> Tensor:
    """Read a map in the layout that it has, so that nothing is transposed."""
    if self.hidden is None or feats[-1].dim() != 4:
        return FUNCTION_REWRITER.get_context().origin_func(self, feats)
    return self.fc(_mean_over_cells(self.hidden, feats[-1]))


@FUNCTION_REWRITER.register_rewriter("mmdvln.models.heads.whole_face.WholeFace.vector")
def describe_cells(self: WholeFace, features: Tensor) -> Tensor:
    if features.dim() != 4:
        return FUNCTION_REWRITER.get_context().origin_func(self, features)
    return _mean_over_cells(self.hidden, features)


def _mean_over_cells(hidden: nn.Linear, features: Tensor) -> Tensor:
    """A hidden layer as a convolution, which int8 then takes along with the trunk's."""
    kernel = hidden.weight.detach()[:, :, None, None]
    return functional.conv2d(features, kernel, hidden.bias).relu().mean((2, 3))


def _cells(features: Tensor) -> Tensor:
    """``flatten(2)``, without the operators that would look its sizes up in every run."""
    channels, height, width = map(int, features.shape[1:])
    return features.reshape(-1, channels, height * width)
