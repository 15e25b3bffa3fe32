"""What is read from the whole face at once: its points' depth, and its quality."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.datasets.targets import Targets
from mmdvln.models.heads.auxiliary import Fit, mean_distances

_HIDDEN = 64
_DEPTH_SCALE = 0.2
_DEPTH_WEIGHT, _QUALITY_WEIGHT = 0.2, 0.005
HALF_QUALITY = 0.035
"""The mean error, over the box's diagonal, of a fit whose quality is a half."""


class WholeFace(nn.Module):
    """One hidden layer over the features' cells, averaged, and linear outputs from that.

    Args:
        depth: The markups that get depth, and their numbers of points.

    Attributes:
        untrained: Whether a checkpoint was loaded that lacked it. It then gives nothing.
    """

    def __init__(self, channels: int, depth: Mapping[str, int], quality: bool) -> None:
        super().__init__()
        self.hidden = nn.Linear(channels, _HIDDEN)
        self.depth: Any = nn.ModuleDict({name: nn.Linear(_HIDDEN, k) for name, k in depth.items()})
        self.quality = nn.Linear(_HIDDEN, 1) if quality else None
        self.untrained = False

    @property
    def outputs(self) -> list[str]:
        """The names of what ``forward`` gives."""
        wanted = {"depth": self.depth, "quality": self.quality}
        return [] if self.untrained else [name for name, layer in wanted.items() if layer]

    def forward(self, features: Tensor, table: MarkupTable, rows: Tensor) -> list[Tensor]:
        """``depth`` (B, R), as fractions of the crop's width or else 0, and ``quality`` (B,)."""
        if self.untrained:
            return []
        vector, found = self.vector(features), []
        if self.depth:
            weight, bias = self._depth_table(table)
            found.append(vector @ weight[rows].T + bias[rows])
        if self.quality:
            found.append(self.quality(vector).squeeze(1).sigmoid())
        return found

    def loss(self, features: Tensor, targets: Targets, fits: Sequence[Fit]) -> dict[str, Tensor]:
        """Depth learns from its labels, and the quality from how well each face was fitted."""
        self.untrained = False
        vector, losses = self.vector(features).float(), {}
        with torch.autocast(features.device.type, enabled=False):
            for name, layer in self.depth.items():
                found = _DEPTH_SCALE * layer(vector)
                rows = targets.table.rows.get(name)
                truth = targets.depth[:, rows] if rows else torch.full_like(found, torch.nan)
                error = (found - truth.nan_to_num()).abs() * truth.isfinite()
                losses[f"loss_{name}_depth"] = _DEPTH_WEIGHT * error.mean()
            if self.quality:
                errors = mean_distances(fits, len(features))
                wanted = ~targets.lost / (1 + (errors.nan_to_num() / HALF_QUALITY) ** 2)
                known = (targets.lost | errors.isfinite()).float()
                logits = self.quality(vector).flatten()
                loss = functional.binary_cross_entropy_with_logits(logits, wanted, known)
                losses["loss_quality"] = _QUALITY_WEIGHT * loss
        return losses

    def vector(self, features: Tensor) -> Tensor:
        """``(B, 64)``: the hidden layer's mean over the cells."""
        # Plain integers keep the sizes out of an exported graph.
        channels, cells = int(features.shape[1]), int(features[0, 0].numel())
        hidden = self.hidden.weight @ features.reshape(-1, channels, cells)
        return (hidden + self.hidden.bias[:, None]).relu().mean(2)

    def _depth_table(self, table: MarkupTable) -> tuple[Tensor, Tensor]:
        weights, biases = [], []
        for markup in table.markups:
            if markup.name in self.depth:
                weights.append(_DEPTH_SCALE * self.depth[markup.name].weight)
                biases.append(_DEPTH_SCALE * self.depth[markup.name].bias)
            else:
                weights.append(self.hidden.weight.new_zeros(markup.num_points, _HIDDEN))
                biases.append(self.hidden.weight.new_zeros(markup.num_points))
        return torch.cat(weights), torch.cat(biases)

    def _save_to_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        """A CD-Net's checkpoint holds these weights too, without having trained them."""
        super()._save_to_state_dict(state, prefix, *args)
        if self.untrained:
            state[f"{prefix}untrained"] = torch.ones(1)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        marked = state.pop(f"{prefix}untrained", None) is not None
        self.untrained = marked or any(
            prefix + key not in state for key, _ in self.named_parameters()
        )
        super()._load_from_state_dict(state, prefix, *args)
