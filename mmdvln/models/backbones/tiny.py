"""A network small enough to train on a CPU and to outrun dlib."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from mmpose.models.backbones.base_backbone import BaseBackbone
from mmpose.registry import MODELS
from mmpose.utils.typing import OptMultiConfig
from torch import Tensor, nn

from mmdvln.models.blocks import conv_bn, stage


@MODELS.register_module()
class TinyResNet(BaseBackbone):
    """A stem, then residual stages that each halve the size. It returns the last three stages.

    Args:
        channels: The stem's width, then each stage's.
        blocks: Each stage's number of residual blocks.
        stem: The first convolution's kernel and stride.
        in_channels: 3, or 1 for grey input.
    """

    def __init__(
        self,
        channels: Sequence[int] = (16, 32, 48, 80, 128),
        blocks: Sequence[int] = (1, 1, 1, 1),
        stem: tuple[int, int] = (3, 2),
        in_channels: int = 3,
        init_cfg: OptMultiConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        if len(blocks) != len(channels) - 1:
            raise ValueError(f"blocks needs one number for each of the widths {channels[1:]}")
        self.stem = conv_bn(in_channels, channels[0], *stem)
        self.stages = nn.ModuleList(
            stage(*widths, count) for widths, count in zip(pairwise(channels), blocks, strict=True)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        maps = [self.stem(x)]
        for layer in self.stages:
            maps.append(layer(maps[-1]))
        return tuple(maps[-3:])
