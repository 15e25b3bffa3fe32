"""CD-Net's head: should DA-Net see this face mirrored?"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from mmpose.registry import MODELS
from mmpose.utils.typing import OptMultiConfig
from torch import Tensor, nn
from torch.nn import functional


@MODELS.register_module()
class CandidateDecisionHead(BaseModule):
    """A two-way softmax over a feature vector (Eq. 4). Class 1 is ``use_mirrored``.

    Args:
        in_channels: The features' width. ``FlipArbiter`` fills it in.
        hidden_channels: The width of one layer before the vector is formed; 0 for none. It helps
            on DA-Net's frozen features, which were not trained to tell the sides apart.
    """

    def __init__(
        self, in_channels: int, hidden_channels: int = 0, init_cfg: OptMultiConfig = None
    ) -> None:
        super().__init__(init_cfg)
        self.hidden = nn.Linear(in_channels, hidden_channels) if hidden_channels else None
        self.fc = nn.Linear(hidden_channels or in_channels, 2)

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        """``(B, 2)`` logits from the last of ``feats``: ``(B, C)``, or a map, which is averaged."""
        x = feats[-1]
        cells = x.flatten(2).transpose(1, 2) if x.dim() == 4 else x[:, None]
        if self.hidden is not None:
            cells = self.hidden(cells).relu()
        return self.fc(cells.mean(1)).float()

    def predict(self, feats: Sequence[Tensor]) -> Tensor:
        """``(B,)``: the chance that the mirrored candidate is the closer one."""
        return self(feats).softmax(1)[:, 1]

    def loss(self, feats: Sequence[Tensor], use_mirrored: Tensor) -> dict[str, Tensor]:
        """The cross-entropy of Eq. 3, against ``(B,)`` labels from :meth:`labels`."""
        logits, target = self(feats), use_mirrored.long()
        return {
            "loss_decision": functional.cross_entropy(logits, target),
            "acc_decision": (logits.argmax(1) == target).float().mean(),
        }

    @staticmethod
    def labels(plain: Tensor, mirrored: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        """Eq. 2: ``(B,)``, true where the mirrored candidate is the closer to the truth.

        Args:
            plain: ``(B, K, 2)``, DA-Net's points for the crop.
            mirrored: Its points for the mirrored crop, mirrored back.
            truth: The labels, in the same crop.
            weights: ``(B, K)``; a point of weight 0 does not count.
        """
        first, second = (
            torch.linalg.vector_norm((candidate - truth) * weights[..., None], dim=(1, 2))
            for candidate in (plain, mirrored)
        )
        return second < first
