"""The paper's modified VGG-16."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from mmpose.models.backbones.base_backbone import BaseBackbone
from mmpose.registry import MODELS
from mmpose.utils.typing import OptMultiConfig
from torch import Tensor, nn

from mmdvln.geometry import Size, width_height
from mmdvln.models.backbones.cosine_stem import cosine_stem
from mmdvln.models.backbones.position_pooling import PositionPooling
from mmdvln.models.blocks import conv_bn

# Beside positions, whose values are small, the fully connected features are scaled down to match.
_FC_SCALE = 0.25


@MODELS.register_module()
class FaceVGG(BaseBackbone):
    """A narrow VGG with batch normalisation, ending in one feature vector.

    Unlike MMPose's ``VGG``, it takes any widths and input size. It returns the last three stages'
    maps, then the feature vector.

    Args:
        input_size: The crop's size, which the first fully connected layer depends on.
        depths: Each stage's number of convolutions.
        channels: Each stage's width.
        fc_channels: The fully connected layers' widths. Leave it empty for the spatial read-out.
        in_channels: 3, or 1 for grey input.
        stem: The number of fixed cosine filters to begin with, at stride 4; 0 for none. With
            them, pooling comes between the stages and not after the last.
        positions: The number of soft-argmax positions that lead the feature vector. ``DANet``
            starts each point's regressor as a copy of one.
        position_channels: The width of the merged map in which they are found.
    """

    def __init__(
        self,
        input_size: Size = 96,
        depths: Sequence[int] = (2, 2, 3, 3, 3),
        channels: Sequence[int] = (16, 32, 64, 96, 128),
        fc_channels: Sequence[int] = (512, 512),
        in_channels: int = 3,
        stem: int = 0,
        positions: int = 0,
        position_channels: int = 64,
        init_cfg: OptMultiConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.stages = nn.ModuleList()
        widths = pairwise((stem or in_channels, *channels))
        for depth, (before, width) in zip(depths, widths, strict=True):
            convs = [conv_bn(width if index else before, width) for index in range(depth)]
            if not stem:
                self.stages.append(nn.Sequential(*convs, nn.MaxPool2d(2)))
            else:
                shrink = nn.MaxPool2d(2) if len(self.stages) else cosine_stem(in_channels, stem)
                self.stages.append(nn.Sequential(shrink, *convs))
        columns, rows = (side >> (len(depths) + bool(stem)) for side in width_height(input_size))
        flat = channels[-1] * rows * columns
        self.fc = nn.Sequential(
            *(
                nn.Sequential(nn.Linear(a, b, bias=False), nn.BatchNorm1d(b), nn.ReLU(inplace=True))
                for a, b in pairwise((flat, *fc_channels))
            )
        )
        self.positions = positions
        if positions:
            self.position_pooling = PositionPooling(channels[-3:], position_channels, positions)
        if not stem:
            self.apply(_start_shallow)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        maps = []
        for layer in self.stages:
            x = layer(x)
            maps.append(x)
        vectors = [self.fc(x.flatten(1))] if len(self.fc) else []
        if self.positions:
            scaled = (_FC_SCALE * vector for vector in vectors)
            vectors = [torch.cat([self.position_pooling(maps[-3:]), *scaled], 1)]
        return (*maps[-3:], *vectors)


@torch.no_grad()
def _start_shallow(layer: nn.Module) -> None:
    """Start each layer near the identity.

    Fifteen random layers with no skips scramble the image, and SGD then stays at the mean shape
    for hundreds of steps.
    """
    if isinstance(layer, nn.Conv2d) and layer.in_channels > 3:
        layer.weight[: layer.in_channels] *= 0.2
        layer.weight += 0.6 * nn.init.dirac_(torch.empty(layer.weight.shape))
    elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
        layer.bias.fill_(0.5)  # most of each ReLU starts open
