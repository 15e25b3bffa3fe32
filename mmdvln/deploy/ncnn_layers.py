"""Our head and the arbiter's choice, in the layers that ncnn has.

ncnn runs one face, and has no gather, flip, comparison or ``where``. So the weights are picked and
folded in NumPy, where the tracer does not follow, and enter the graph as constants.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mmdvln.dvln import FlipArbiter
from mmdvln.geometry import width_height
from mmdvln.models.backbones.position_pooling import STRENGTH_SCALE
from mmdvln.models.blocks import last_level
from mmdvln.models.heads.readouts import _OFFSET_SCALE, _SHAPE_SCALE, read_spatial

_STEEP = 1e4  # within half precision, which ncnn uses on phones


def read_points(model: Any, inputs: Tensor) -> dict[str, Tensor]:
    """``points`` and ``scores`` of the default markup, and an arbiter's ``mirror``."""
    markup = model.head.markup()
    regressor, feats = model.head.regressors[markup.name], model.extract_feat(inputs)
    table = _fold(regressor)
    values, found = _read(feats[-1], *table), {}
    if isinstance(model, FlipArbiter):
        margin = _margin(model.decision, model._decision_feats(inputs, feats))
        found["mirror"] = margin.sigmoid()
        if model.is_standardized(markup):
            width, _ = width_height(model.input_size)
            mirrored_feats = model.extract_feat(_flip(inputs))
            mirrored = _read(mirrored_feats[-1], *_mirror_back(regressor, *table, width), sign=-1)
            use_mirrored = ((margin * _STEEP).clamp(0, 1) * _STEEP).clamp(0, 1)
            values = values + (mirrored - values) * use_mirrored
    scores = values[:, :, 2:].reshape(1, -1).sigmoid()
    return {"points": values[:, :, :2], "scores": scores, **found}


def pool_positions(pooling: Any, maps: Sequence[Tensor]) -> Tensor:
    """``(1, 3 * count)``, what ``PositionPooling`` gives."""
    weight, scales = _array(pooling.weight), np.array([*[_OFFSET_SCALE] * 2, STRENGTH_SCALE])
    weight[:, :3] *= scales[:, None]
    values = _read(pooling.merge(maps)[0], weight, _array(pooling.bias) * scales - (0.5, 0.5, 0))
    return torch.cat([values[:, :, :2].reshape(1, -1), values[:, :, 2:].reshape(1, -1)], 1)


def _fold(regressor: Any) -> tuple[np.ndarray, np.ndarray]:
    """Weights ``(K, vectors, C)`` and biases ``(K, 3)`` that give x, y and the score's logit."""
    spatial = regressor.readout is read_spatial
    scale, origin = (_OFFSET_SCALE, 0.0) if spatial else (_SHAPE_SCALE, 0.5)
    slope, intercept = regressor.calibration.tolist()
    weight, scales = _array(regressor.weight), np.array([scale, scale, slope])
    weight[:, :3] *= scales[:, None]
    return weight, _array(regressor.bias) * scales + (origin, origin, intercept)


def _mirror_back(
    regressor: Any, weight: np.ndarray, bias: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases that do what ``PointReader.read_mirrored`` does."""
    twins = list(regressor.markup.flip)
    weight, bias = weight[twins], bias[twins]
    weight[:, 0] *= -1
    bias[:, 0] = 1 - 1 / width - bias[:, 0]
    if (offsets := regressor.mirror_back_offsets()) is not None:
        bias[:, :2] += _array(offsets)
    return weight, bias


def _read(features: Tensor, weight: np.ndarray, bias: np.ndarray, sign: int = 1) -> Tensor:
    """``(1, K, 3)``, by the read-out that the weights are for. ``sign`` is that of a cell's x."""
    count, vectors, channels = weight.shape
    if vectors == 3:
        values = _vector(features) @ _constant(weight.reshape(-1, channels).T)
        return values.reshape(1, count, 3) + _constant(bias[None])

    def by_cell(vector: int) -> Tensor:
        kernel = _constant(weight[:, vector, :, None, None])
        return functional.conv2d(features, kernel).reshape(1, count, -1)

    height, width = map(int, features.shape[2:])
    down, across = (np.indices((height, width)).reshape(2, -1) + 0.5) / [[height], [width]]
    grid = np.stack([sign * across, down, np.zeros_like(down)], 1)
    maps = by_cell(3).softmax(2)
    pooled = torch.cat([(by_cell(k) * maps).sum(2, keepdim=True) for k in range(3)], 2)
    return pooled + maps @ _constant(grid) + _constant(bias[None])


def _margin(decision: Any, feats: Sequence[Tensor]) -> Tensor:
    """``(1, 1)``: the logit of mirroring, less that of not."""
    x = last_level(feats)
    if decision.hidden is not None:
        kernel = _constant(_array(decision.hidden.weight)[:, :, None, None])
        cells = x if x.dim() == 4 else x.reshape(1, -1, 1, 1)
        x = functional.conv2d(cells, kernel, _constant(_array(decision.hidden.bias))).relu()
    weight, bias = _array(decision.fc.weight), _array(decision.fc.bias)
    return _vector(x) @ _constant((weight[1] - weight[0])[:, None]) + float(bias[1] - bias[0])


def _flip(inputs: Tensor) -> Tensor:
    _, channels, height, width = map(int, inputs.shape)
    rows = inputs.reshape(1, channels * height, width) @ _constant(np.eye(width)[::-1])
    return rows.reshape(1, channels, height, width)


def _vector(features: Tensor) -> Tensor:
    return features.mean((2, 3)) if features.dim() == 4 else features


def _array(tensor: Tensor) -> np.ndarray:
    return np.array(tensor.tolist())


def _constant(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))
