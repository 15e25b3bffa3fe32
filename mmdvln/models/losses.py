"""Coordinate losses, called as MMPose's are: ``(B, K, 2)`` points and ``(B, K, 1)`` weights."""

from __future__ import annotations

import torch
from mmpose.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class ShapeNormLoss(nn.Module):
    """The paper's Eq. 1: the norm, not squared, of each face's whole error vector.

    Args:
        loss_weight: A factor on the loss.
    """

    over: tuple[int, ...] = (1, 2)

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, output: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        error = output - target if weight is None else (output - target) * weight
        return self.loss_weight * torch.linalg.vector_norm(error, dim=self.over).mean()


@MODELS.register_module()
class PointDistanceLoss(ShapeNormLoss):
    """The mean distance between predicted and true points, which is what NME measures."""

    over = (2,)


@MODELS.register_module()
class BoxDiagonalError(nn.Module):
    """For ``--badcase``: one face's box-diagonal NME, in percent."""

    def forward(self, output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        if output.shape != target.shape:  # The model predicts another markup.
            return torch.tensor(torch.nan)
        found, truth = output[weight > 0], target[weight > 0]
        return 100 * (found - truth).norm(dim=1).mean() / (truth.amax(0) - truth.amin(0)).norm()
