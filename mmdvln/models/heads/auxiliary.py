"""Losses beside Eq. 1. Each takes a batch's ``Fit`` for every markup, and gives losses by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmdvln.models.heads.point_sampler import SampledLabels
from mmdvln.models.heads.readouts import Reading, map_cross_entropy
from mmdvln.models.heads.regressor import Regressor


class Fit(NamedTuple):
    """How one regressor did on a batch.

    Attributes:
        error: ``(F, P, 2)``, the labels less the prediction, as fractions of the crop.
        weight: The markup's λ times its share of the batch's faces.
    """

    regressor: Regressor
    labels: SampledLabels
    prediction: Reading
    error: Tensor
    weight: float

    @property
    def distances(self) -> Tensor:
        """``(F, P)``: each point's error over its box's diagonal, with no gradient."""
        return self.error.detach().norm(dim=2) / self.labels.diagonals[:, None]


class AuxiliaryLoss(nn.Module):
    """A loss that is summed over the markups, with Eq. 1's weights, and logged as ``name``."""

    name: str

    def __init__(self, loss_weight: float) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, fits: Sequence[Fit]) -> dict[str, Tensor]:
        with torch.autocast(fits[0].error.device.type, enabled=False):
            total = torch.stack([fit.weight * self.measure(fit) for fit in fits]).sum()
        return {self.name: self.loss_weight * total}

    def measure(self, fit: Fit) -> Tensor:
        """The mean loss of one markup's faces."""
        raise NotImplementedError


class ScoreLoss(AuxiliaryLoss):
    """Teach each score the chance that its point lies within ``distance`` of the truth."""

    name = "loss_scores"

    def __init__(self, loss_weight: float, distance: float) -> None:
        super().__init__(loss_weight)
        self.distance = distance

    def measure(self, fit: Fit) -> Tensor:
        scoring = fit.labels.scoring
        near = (scoring > 0) / (1 + (fit.distances / self.distance) ** 4)
        logits = fit.prediction.logits
        return functional.binary_cross_entropy_with_logits(logits, near, scoring.abs())


class MapLoss(AuxiliaryLoss):
    """Keep the spatial read-out's maps sharp, and on their points."""

    name = "loss_maps"

    def measure(self, fit: Fit) -> Tensor:
        assert fit.prediction.maps is not None
        spread = map_cross_entropy(fit.prediction.maps, fit.labels.points)
        return (spread * fit.labels.weights).mean()


class ShapeLoss(AuxiliaryLoss):
    """The mean distance of a part's points, once the part is moved to its true centre.

    Args:
        parts: ``eyes`` or ``expression``, as a ``Regressor`` has them.
    """

    def __init__(self, loss_weight: float, parts: str) -> None:
        super().__init__(loss_weight)
        self.parts, self.name = parts, f"loss_{parts}"

    def measure(self, fit: Fit) -> Tensor:
        members = fit.regressor.get_buffer(self.parts)[:, fit.labels.indices]
        members = members * (fit.labels.weights[:, None] > 0)
        shares = members / members.sum(2, keepdim=True).clamp(min=1)  # (F, parts, P)
        centred = fit.error[:, None] - (shares @ fit.error)[:, :, None]
        return (shares * torch.linalg.vector_norm(centred, dim=3)).sum(2).mean()


def mean_distances(fits: Sequence[Fit], faces: int) -> Tensor:
    """``(B,)``: each face's mean error over its diagonal, in all its markups, or else NaN."""
    sums, counts = fits[0].error.new_zeros((2, faces))
    for fit in fits:
        scored = fit.labels.scoring > 0
        sums[fit.labels.faces] += (fit.distances * scored).sum(1)
        counts[fit.labels.faces] += scored.sum(1)
    return sums / counts
