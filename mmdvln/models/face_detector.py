"""A one-stage face detector that predicts the landmark network's placement, roll included."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmengine.model import BaseModel
from mmpose.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mmdvln.datasets.scenes.photos import Verdict
from mmdvln.models.da_net import has_bf16

MEAN, STD = 128, 64
"""An input is ``(level - MEAN) / STD``, so an 8-bit image is already its quantized form."""

_STRIDE = 8
_UNIT = 32  # The side that an output of 0 stands for.
_LOWEST_SCORE = 0.1
# A face's cells, and those around them that have no target score: a radius in sides, and its least
# in pixels. The least for a face's own reaches the nearest cell from anywhere.
_OWN, _AROUND = (0.22, 5.7), (0.45, 11.0)
_ROUGH_WEIGHT = 0.2


@MODELS.register_module()
class FaceDetector(BaseModel):
    """Each cell at stride 8 gives a score, an offset, a side and a roll.

    Args:
        backbone: Its last three maps are at strides 8, 16 and 32.
        neck: A ``MergeNeck``.
        faces: The range of sides to find. Smaller faces, and those up to a third larger, are
            ignored. Any larger still are negatives, and belong to a pyramid's next level.
        focus: The focal loss's exponent.
        bf16: Whether to train in bf16 where the device has it.
    """

    def __init__(
        self,
        backbone: Mapping[str, Any],
        neck: Mapping[str, Any],
        faces: tuple[float, float] = (14, 96),
        focus: float = 2.0,
        bf16: bool = True,
    ) -> None:
        super().__init__()
        self.backbone, self.neck = MODELS.build(backbone), MODELS.build(neck)
        self.head = nn.Conv2d(neck["channels"], 6, 1)
        self.sides, self.focus, self.bf16 = faces, focus, bf16
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.get_parameter("bias").data.copy_(torch.tensor([-4.0, 0, 0, 0, 1, 0]))
        nn.Module.to(self, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(  # type: ignore[override]
        self, inputs: Sequence[Tensor], faces: Sequence[Tensor] = (), mode: str = "tensor"
    ) -> Any:
        """The losses, each image's ``found`` and true ``faces``, or the raw maps.

        Args:
            inputs: 8-bit (H, W, 3) images of one size.
            faces: For each image, (N, 5): x, y, side, roll and ``Verdict``.
        """
        images = normalised(torch.stack(list(inputs)))
        mixed = mode == "loss" and self.bf16 and has_bf16(images.device)
        with torch.autocast(images.device.type, torch.bfloat16, mixed, cache_enabled=False):
            (features,) = self.neck(self.backbone(images))
        maps = self.head(features.float())
        if mode == "loss":
            return self.loss(maps, faces)
        if mode == "predict":
            pairs = zip(maps, faces, strict=True)
            return [{"found": decode(own), "faces": self.in_range(true)} for own, true in pairs]
        return maps

    def in_range(self, faces: Tensor) -> Tensor:
        """(..., 5) faces, with the verdicts that their sizes leave them."""
        side, verdict = faces[..., 2], faces[..., 4]
        least, most = self.sides
        verdict = torch.where((side < least) | (side > most), verdict.clamp(max=1), verdict)
        return torch.cat([faces[..., :4], (verdict * (side <= most * 4 / 3))[..., None]], -1)

    def loss(self, maps: Tensor, faces: Sequence[Tensor]) -> dict[str, Tensor]:
        """A focal loss on the scores, and L1 on the placements of the cells on and around faces."""
        rows, columns = maps.shape[2:]
        grid = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1)
        cells = _cell_centres(grid.to(maps))
        outputs = maps.flatten(2).mT
        padded = pad_sequence([*faces, maps.new_zeros(1, 5)], batch_first=True)[:-1]
        padded = self.in_range(padded)

        # A face whose centre is out of view belongs to the cells at the edge.
        centres = padded[..., :2].clamp(cells[0], cells[-1])
        distances = (cells[:, None] - centres[:, None]).norm(dim=-1)  # (B, cells, faces)
        sides, verdicts = padded[:, None, :, 2], padded[:, None, :, 4]
        own, around = (distances / (sides * share).clamp(least) for share, least in (_OWN, _AROUND))
        ignored = ((around <= 1) & (verdicts >= Verdict.UNSURE)).any(-1)
        own, nearest = own.masked_fill(verdicts < Verdict.ROUGH, math.inf).min(-1)
        face = padded.gather(1, nearest[..., None].expand(-1, -1, 5))
        positive, near = own <= 1, own <= _AROUND[0] / _OWN[0]
        # A large face has many cells, and counts as the root of their number.
        counts = torch.zeros_like(padded[..., 0]).scatter_add(1, nearest, positive.float())
        weights = counts.clamp(min=1).rsqrt().gather(1, nearest)
        total = (weights * positive).sum().clamp(min=1)

        logits, wanted = outputs[..., 0], positive.float()
        errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        errors = errors * (logits.sigmoid() - wanted).abs() ** self.focus
        score = (errors * torch.where(positive, weights, ~ignored)).sum() / total

        face, weights = face[near], (weights * torch.where(positive, 1, 0.3))[near]
        side, roll = face[:, 2:3], face[:, 3:4].deg2rad()
        offsets = (face[:, :2] - cells.expand(len(maps), -1, -1)[near]) / side
        targets = torch.cat([offsets, (side / _UNIT).log(), roll.cos(), roll.sin()], 1)
        weights = weights * torch.where(face[:, 4] == Verdict.FITTED, 1, _ROUGH_WEIGHT)
        gaps = weights @ (outputs[near][:, 1:] - targets).abs() / weights.sum().clamp(min=1)
        return {
            "loss_score": score,
            "loss_offset": 1.5 * gaps[:2].sum(),
            "loss_side": gaps[2],
            "loss_roll": 0.5 * gaps[3:].sum(),
        }


def normalised(images: Tensor) -> Tensor:
    """(B, 3, H, W) inputs from 8-bit (B, H, W, 3) images."""
    return (images.permute(0, 3, 1, 2).float() - MEAN) / STD


def decode(maps: Tensor) -> Tensor:
    """From one image's (6, H, W) maps, (N, 5): each peak's score, x, y, side and roll."""
    logits = maps[:1]
    highest = functional.max_pool2d(logits[None], 3, 1, 1)[0]
    floor = math.log(_LOWEST_SCORE / (1 - _LOWEST_SCORE))
    peaks = (logits >= highest.clamp(min=floor))[0].nonzero()
    values = maps.permute(1, 2, 0)[peaks[:, 0], peaks[:, 1]]
    logit, offsets, log_side, cos, sin = values.split([1, 2, 1, 1, 1], 1)
    side = _UNIT * log_side.exp()
    centres = _cell_centres(peaks[:, [1, 0]].float()) + offsets * side
    return torch.cat([logit.sigmoid(), centres, side, torch.atan2(sin, cos) * (180 / math.pi)], 1)


def _cell_centres(indices: Tensor) -> Tensor:
    return indices * _STRIDE + (_STRIDE - 1) / 2
