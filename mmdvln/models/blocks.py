"""Plain layers, which fold into single int8 convolutions."""

from __future__ import annotations

from typing import Any

from torch import Tensor, nn


def conv_bn(
    in_channels: int, channels: int, kernel: int = 3, stride: int = 1, relu: bool = True
) -> nn.Sequential:
    """A convolution that divides the size by ``stride``, with batch normalisation."""
    conv = nn.Conv2d(in_channels, channels, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(channels), *([nn.ReLU(inplace=True)] if relu else []))


class Residual(nn.Module):
    """Two 3x3 convolutions around a skip."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = conv_bn(channels, channels)
        self.second = conv_bn(channels, channels, relu=False)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.second(self.first(x))).relu_()


def stage(in_channels: int, channels: int, blocks: int) -> nn.Sequential:
    """Halve the size, then refine."""
    refine = (Residual(channels) for _ in range(blocks))
    return nn.Sequential(conv_bn(in_channels, channels, stride=2), *refine)


def last_level(feats: Any) -> Tensor:
    """The last of a backbone's outputs. A multi-stage one gives a list for each stage."""
    return feats if isinstance(feats, Tensor) else last_level(feats[-1])
