"""Coordinate losses, called as MMPose's are: ``(B, K, 2)`` points and ``(B, K, 1)`` weights."""

from __future__ import annotations

import torch
from mmpose.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class ShapeNormLoss(nn.Module):
    """The paper's Eq. 1: the norm, not squared, of each face's whole coordinate vector."""

    over: tuple[int, ...] = (1, 2)

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, output: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        error = output - target if weight is None else (output - target) * weight
        return self.loss_weight * torch.linalg.vector_norm(error, dim=self.over).mean()


@MODELS.register_module()
class PointDistanceLoss(ShapeNormLoss):
    """The mean distance of the points, which is what evaluation measures."""

    over = (2,)
