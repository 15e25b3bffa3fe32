"""The ``decode`` of MMPose's codecs, for tensors, so that it can be traced into a file.

Each function takes the codec and a head's outputs for ``(B, R)`` points. It gives the points as
``(B, R, 2)`` fractions of the crop, and their scores. As in MMPose, a point whose best value is not
positive lands on cell -1. Every export compares the result with the codec's own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

Decoded = tuple[Tensor, Tensor]

_EPSILON = float(np.finfo(np.float32).eps)


def decode_regression(codec: Any, values: Tensor) -> Decoded:
    """Coordinates, followed for ``RLEHead`` by the spread of each."""
    scores = 1 - values[..., 2:].mean(2) if values.shape[2] == 4 else values[..., 0] * 0 + 1
    return values[..., :2], scores


def decode_msra(codec: Any, maps: Tensor) -> Decoded:
    """The best cell, moved by a quarter toward the higher neighbour, or by DARK."""
    peak = _Peak(maps)
    if codec.unbiased:
        at = peak.reader(_blur(maps, codec.blur_kernel_size).clamp(min=1e-10))
        centre = at(0, 0).log()
        dxx = (at(2, 0).log() - 2 * centre + at(-2, 0).log()) / 4
        dyy = (at(0, 2).log() - 2 * centre + at(0, -2).log()) / 4
        dxy = (at(1, 1).log() - at(1, -1).log() - at(-1, 1).log() + at(-1, -1).log()) / 4
        step = _newton_step(lambda x, y: at(x, y).log(), dxx, dxy, dyy)
        step = torch.where(peak.inside((2, 2), (2, 2)), step, torch.zeros_like(step))
    else:
        inside = torch.cat([peak.inside((2, 1), (1, 0)), peak.inside((1, 0), (2, 1))], 2)
        step = _slope(peak.reader(maps)).sign() * inside / 4
    return (peak.cell + step) / torch.tensor(codec.heatmap_size), peak.value


def decode_megvii(codec: Any, maps: Tensor) -> Decoded:
    """As ``decode_msra`` without DARK, on blurred maps of 0 to 255, and from the cell's centre."""
    maps = _blur(maps, codec.kernel_size)
    peak = _Peak(maps)
    step = (_slope(peak.reader(maps)).sign() / 4 + 0.5) * peak.inside((2, 1), (2, 1))
    return (peak.cell + step) / torch.tensor(codec.heatmap_size), peak.value / 255 + 0.5


def decode_udp(codec: Any, maps: Tensor) -> Decoded:
    """DARK on the nearest cells, or for ``combined`` maps, ``(B, R, 3, H, W)``, their offsets."""
    if codec.heatmap_type == "combined":
        size = 2 * codec.blur_kernel_size + 1
        peak = _Peak(_smooth(maps[:, :, 0], size, 2, cv2.BORDER_REFLECT_101))
        step = torch.stack([peak.reader(maps[:, :, axis])(0, 0) for axis in (1, 2)], 2)
        step = step * codec.radius_factor * max(codec.heatmap_size)
    else:
        peak = _Peak(maps)
        blurred = peak.reader(_blur(maps, codec.blur_kernel_size))

        def at(x: int, y: int) -> Tensor:
            return blurred(x, y).clamp(1e-3, 50).log()

        centre = at(0, 0)
        dxx, dyy = at(1, 0) - 2 * centre + at(-1, 0), at(0, 1) - 2 * centre + at(0, -1)
        dxy = (at(1, 1) - 2 * centre + at(-1, -1) - dxx - dyy) / 2
        step = _newton_step(at, dxx + _EPSILON, dxy, dyy + _EPSILON)
    step = torch.where(peak.value[..., None] > 0, step, torch.zeros_like(step))
    return (peak.cell + step) / (torch.tensor(codec.heatmap_size) - 1), peak.value


def decode_simcc(codec: Any, across: Tensor, down: Tensor) -> Decoded:
    """The best bin along each axis, moved by DARK if the codec says so."""
    (x_score, x), (y_score, y) = across.max(2), down.max(2)
    scores, cells = torch.minimum(x_score, y_score), torch.stack([x, y], 2).float()
    if codec.use_dark:
        steps = _dark_step(across, x, codec.sigma[0]), _dark_step(down, y, codec.sigma[1])
        cells = cells + torch.stack(steps, 2)
    cells = torch.where(scores[..., None] > 0, cells, -torch.ones_like(cells))
    return cells / (codec.simcc_split_ratio * torch.tensor(codec.input_size)), scores


DECODERS: dict[str, Callable[..., Decoded]] = {
    "RegressionLabel": decode_regression,
    "IntegralRegressionLabel": decode_regression,
    "MSRAHeatmap": decode_msra,
    "MegviiHeatmap": decode_megvii,
    "UDPHeatmap": decode_udp,
    "SimCCLabel": decode_simcc,
}


class _Peak:
    """The highest cell of each of ``(B, R, H, W)`` maps."""

    def __init__(self, maps: Tensor) -> None:
        self.height, self.width = map(int, maps.shape[2:])
        self.value, index = maps.flatten(2).max(2)
        row = torch.div(index, self.width, rounding_mode="trunc")
        cell = torch.stack([index - row * self.width, row], 2).float()
        self.cell = torch.where(self.value[..., None] > 0, cell, -torch.ones_like(cell))

    def reader(self, maps: Tensor) -> Callable[[int, int], Tensor]:
        """A function from an offset to the maps' ``(B, R)`` values there. Their edges repeat."""
        flat, (x, y) = maps.flatten(2), self.cell.unbind(2)

        def at(across: int, down: int) -> Tensor:
            row, column = (
                (y + down).clamp(0, self.height - 1),
                (x + across).clamp(0, self.width - 1),
            )
            return flat.gather(2, (row * self.width + column).long()[..., None])[..., 0]

        return at

    def inside(self, across: tuple[int, int], down: tuple[int, int]) -> Tensor:
        """``(B, R, 1)``: whether at least so many cells lie before and after it, on each axis."""
        x, y = self.cell[..., :1], self.cell[..., 1:]
        within = (x >= across[0]) & (x < self.width - across[1])
        return within & (y >= down[0]) & (y < self.height - down[1])


def _slope(at: Callable[[int, int], Tensor]) -> Tensor:
    return torch.stack([at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1)], 2) / 2


def _newton_step(at: Callable[[int, int], Tensor], dxx: Tensor, dxy: Tensor, dyy: Tensor) -> Tensor:
    """The way to the top of the parabola through a peak, or none where that is flat."""
    dx, dy = _slope(at).unbind(2)
    determinant = (dxx * dyy - dxy * dxy)[..., None]
    step = torch.stack([dxy * dy - dyy * dx, dxy * dx - dxx * dy], 2) / determinant
    return torch.where(determinant != 0, step, torch.zeros_like(step))


def _dark_step(bins: Tensor, best: Tensor, sigma: float) -> Tensor:
    size = int((sigma * 20 - 7) // 3)
    blurred, last = _blur(bins, size - (size % 2 == 0), axes=1), int(bins.shape[2]) - 1
    near = (best[..., None].float() + torch.arange(-2.0, 3)).clamp(0, last).long()
    far_before, before, centre, after, far_after = (
        blurred.gather(2, near).clamp(1e-3, 50).log().unbind(2)
    )
    return (before - after) / 2 / (1e-9 + (far_after - 2 * centre + far_before) / 4)


def _blur(values: Tensor, size: int, axes: int = 2) -> Tensor:
    """DARK's Gaussian blur, with zeros past the edges, scaled back to the old maximum."""
    blurred = _smooth(values, size, axes, cv2.BORDER_CONSTANT)
    over = tuple(range(2, 2 + axes))
    return blurred * (values.amax(over, keepdim=True) / blurred.amax(over, keepdim=True))


def _smooth(values: Tensor, size: int, axes: int, border: int) -> Tensor:
    """OpenCV's Gaussian blur of the last axes, as a product with what it makes of an identity."""

    def matrix(length: int) -> Tensor:
        identity = np.eye(length, dtype=np.float32)
        return torch.from_numpy(cv2.GaussianBlur(identity, (size, 1), 0, borderType=border))

    values = values @ matrix(int(values.shape[-1]))
    return values if axes == 1 else matrix(int(values.shape[-2])).T @ values
