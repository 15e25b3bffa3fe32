"""From features and a regressor's weights to points. Each row of the weights is one point."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# Outputs are scaled down to the size of what they predict, so one learning rate suits all weights.
_SHAPE_SCALE = 0.1
_OFFSET_SCALE = 0.05


class Reading(NamedTuple):
    """``points`` (B, K, 2) as fractions of the crop, score ``logits`` (B, K), and any ``maps``."""

    points: Tensor
    logits: Tensor
    maps: Tensor | None = None


def read_linear(features: Tensor, weight: Tensor, bias: Tensor) -> Reading:
    """The paper's linear regression on a feature vector. A feature map is averaged first.

    Args:
        features: ``(B, C)`` or ``(B, C, H, W)``.
        weight: ``(K, 3, C)``, for x, y and the score.
        bias: ``(K, 3)``.
    """
    vector = features.float().mean((2, 3)) if features.dim() == 4 else features.float()
    with torch.autocast(features.device.type, enabled=False):
        values = (weight.transpose(0, 1) @ vector.T).permute(2, 1, 0) + bias
    return Reading(0.5 + _SHAPE_SCALE * values[..., :2], values[..., 2])


def copying_weights(first: int, count: int, channels: int) -> Tensor:
    """``(count, 3, channels)`` weights, with which ``read_linear`` copies positions from a vector.

    Args:
        first: The position that the first point copies. The vector holds each one's x and y, as
            fractions of the crop from its centre.
    """
    weight, points = torch.zeros(count, 3, channels), torch.arange(count)
    for axis in range(2):
        weight[points, axis, 2 * (first + points) + axis] = 1 / _SHAPE_SCALE
    return weight


def read_spatial(features: Tensor, weight: Tensor, bias: Tensor) -> Reading:
    """A soft-argmax for each point. The features under its map add an offset and give the score.

    Args:
        features: ``(B, C, H, W)``.
        weight: ``(K, 4, C)``, for the offset in x and y, the score and the map.
        bias: ``(K, 3)``.
    """
    height, width = int(features.shape[2]), int(features.shape[3])
    cells = features.flatten(2)
    maps = (weight[None, :, 3] @ cells).float().softmax(2)
    pooled = maps @ cells.transpose(1, 2)
    with torch.autocast(features.device.type, enabled=False):
        values = (weight[:, :3] @ pooled.float().permute(1, 2, 0)).permute(2, 0, 1) + bias
        across, down = _centres(width, maps), _centres(height, maps)
        grid = torch.stack([across.repeat(height), down[:, None].repeat(1, width).flatten()], 1)
        points = maps @ grid + _OFFSET_SCALE * values[..., :2]
    return Reading(points, values[..., 2], maps.unflatten(2, (height, width)))


def map_cross_entropy(maps: Tensor, points: Tensor) -> Tensor:
    """``(B, K)``: how far each map's rows and columns are from the cells beside its true point."""
    total = points.new_zeros(())
    for axis, marginal in enumerate((maps.sum(2), maps.sum(3))):
        size = marginal.shape[2]
        steps = (points[..., axis, None] - _centres(size, maps)) * size
        total = total - ((1 - steps.abs()).relu() * (marginal + 1e-9).log()).sum(2)
    return total


def _centres(size: int, like: Tensor) -> Tensor:
    return (torch.arange(size, dtype=like.dtype, device=like.device) + 0.5) / size


READOUTS: dict[str, tuple[Callable[[Tensor, Tensor, Tensor], Reading], int]] = {
    "linear": (read_linear, 3),
    "spatial": (read_spatial, 4),
}
"""Each read-out, and the number of weight vectors that it needs for a point."""
