"""From feature maps to a vector that keeps where things are."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmdvln.models.heads.readouts import read_spatial
from mmdvln.models.neck import MergeNeck

STRENGTH_SCALE = 0.1


class PositionPooling(nn.Module):
    """Merge the maps, and find ``count`` learned features in them by soft-argmax.

    The vector has each feature's x and y, as fractions of the crop from its centre, and then each
    one's strength.
    """

    def __init__(self, in_channels: Sequence[int], channels: int, count: int) -> None:
        super().__init__()
        self.merge = MergeNeck(in_channels, channels)
        self.weight = nn.Parameter(0.1 * torch.randn(count, 4, channels))
        self.bias = nn.Parameter(torch.zeros(count, 3))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        points, strengths, _ = read_spatial(self.merge(maps)[0], self.weight, self.bias)
        return torch.cat([points.flatten(1) - 0.5, STRENGTH_SCALE * strengths], 1)
