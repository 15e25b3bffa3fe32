"""A first layer of fixed filters, which decorrelates the pixels."""

from __future__ import annotations

from itertools import product

import torch
from torch import Tensor, nn

from mmdvln.models.blocks import conv_bn

_KERNEL, _STRIDE = 6, 4
_COLOURS = ((1, 1, 1), (1, 0, -1), (1, -2, 1))  # brightness, and two colour differences
_COLOUR_RANK = 6  # Colour has less detail, so its filters rank with brightness's finer ones.


def cosine_stem(in_channels: int, channels: int) -> nn.Sequential:
    """The lowest frequencies of the cosine transform, each with both signs for the ReLU.

    Neighbouring pixels are so alike that SGD turns a learned first layer into many copies of the
    local brightness, even one that starts from these filters. They are therefore never trained.
    """
    filters = _filters(in_channels)
    if channels % 2 or channels > 2 * len(filters):
        raise ValueError(f"stem must be even, and at most {2 * len(filters)}; got {channels}")
    layer = conv_bn(in_channels, channels, _KERNEL, _STRIDE)
    lowest = filters[: channels // 2]
    layer.get_parameter("0.weight").requires_grad_(False).copy_(torch.cat([lowest, -lowest]))
    return layer


def _filters(in_channels: int) -> Tensor:
    """``(N, in_channels, 6, 6)`` filters of norm 1, from the lowest frequency up."""
    angles = torch.pi * (torch.arange(_KERNEL) + 0.5) / _KERNEL
    waves = (torch.arange(_KERNEL)[:, None] * angles).cos() * angles.sin().sqrt()  # windowed
    waves[1:] -= waves[1:].sum(1, keepdim=True) / waves[0].sum() * waves[0]  # blind to a flat patch
    colours = torch.tensor(_COLOURS if in_channels == 3 else ((1,) * in_channels,))
    order = sorted(
        product(range(len(colours)), range(_KERNEL), range(_KERNEL)),
        key=lambda key: _COLOUR_RANK * bool(key[0]) + key[1] ** 2 + key[2] ** 2,
    )
    filters = [colours[c, :, None, None] * waves[v].outer(waves[u]) for c, v, u in order]
    return torch.stack([one / one.norm() for one in filters])
