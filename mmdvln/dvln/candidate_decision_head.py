"""CD-Net's head (section 3.2, Eq. 3 and 4): should DA-Net see this face mirrored?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmpose.models.heads.base_head import BaseHead
from mmpose.registry import MODELS
from mmpose.structures import PoseDataSample
from mmpose.utils.typing import InstanceList, OptConfigType, OptMultiConfig, SampleList
from torch import Tensor, nn
from torch.nn import functional

from mmdvln.markups.samples import labelled_points, sample_markup
from mmdvln.markups.sides import facing, side_sign
from mmdvln.models.blocks import last_level
from mmdvln.settings.running import ChecksItsRun


@MODELS.register_module()
class CandidateDecisionHead(ChecksItsRun, BaseHead):
    """A two-way classifier on a feature vector. Class 1 means that the mirrored candidate is used.

    In a ``FlipArbiter`` it learns which of DA-Net's candidates is the closer. As a top-down model's
    only head it has no DA-Net to ask, and learns to mirror the faces that look away from ``side``.

    Example:
        ``head=dict(_delete_=True, type="CandidateDecisionHead", in_channels=2048)``

    Args:
        in_channels: The features' width. ``FlipArbiter`` fills it in.
        hidden_channels: The width of one layer before the vector is formed; 0 for none. It helps
            on DA-Net's frozen features, which were not trained to tell the sides apart.
        side: The side of the image that noses should point to. ``FlipArbiter`` fills it in.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int = 0,
        side: str = "left",
        init_cfg: OptMultiConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self._sign = side_sign(side)
        self.hidden = nn.Linear(in_channels, hidden_channels) if hidden_channels else None
        self.fc = nn.Linear(hidden_channels or in_channels, 2)

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        """The ``(B, 2)`` logits ``w_m^T x``. The last of ``feats`` is ``x``, or a map of it."""
        x = last_level(feats)
        cells = x.flatten(2).transpose(1, 2) if x.dim() == 4 else x[:, None]
        if self.hidden is not None:
            cells = self.hidden(cells).relu()
        return self.fc(cells.mean(1)).float()

    def mirror_chance(self, feats: Sequence[Tensor]) -> Tensor:
        """Eq. 4, ``p(c = 1 | x) = exp(w_1^T x) / sum_t exp(w_t^T x)``, as ``(B,)``."""
        return self(feats).softmax(1)[:, 1]

    def loss(
        self,
        feats: Sequence[Tensor],
        batch_data_samples: SampleList,
        train_cfg: OptConfigType = None,
    ) -> dict[str, Tensor]:
        """Eq. 3, ``sum_j -log p(c_j | x_j)``, over the batch's size.

        ``c_j`` is the sample's ``use_mirrored``, which ``FlipArbiter`` sets by Eq. 2. A sample
        without one is labelled by the side that its face looks to.
        """
        logits = self(feats)
        labels = torch.tensor(list(map(self._label, batch_data_samples)), device=logits.device)
        return {
            "loss_decision": functional.cross_entropy(logits, labels),
            "acc_decision": (logits.argmax(1) == labels).float().mean(),
        }

    def predict(
        self, feats: Any, batch_data_samples: SampleList, test_cfg: OptConfigType = None
    ) -> InstanceList:
        """For each sample, an instance with ``mirror_chance``, ``use_mirrored`` and ``side``.

        MMPose's estimators need points too, so it has NaN for each, with a score of 0. Under
        ``test_cfg.flip_test``, ``feats`` is a pair, for the crops and their mirror images.
        """
        if (test_cfg or {}).get("flip_test"):
            chances = (self.mirror_chance(feats[0]) + 1 - self.mirror_chance(feats[1])) / 2
        else:
            chances = self.mirror_chance(feats)
        instances = []
        for sample, chance in zip(batch_data_samples, chances.tolist(), strict=True):
            count = len(sample.get("flip_indices") or ())
            points, scores = np.full((1, count, 2), np.nan), np.zeros((1, count))
            fields = self.describe(chance)
            instances.append(InstanceData(keypoints=points, keypoint_scores=scores, **fields))
        return instances

    def describe(self, chance: float) -> dict[str, np.ndarray]:
        """What a prediction says of one decision. ``side`` is 1 for right and -1 for left."""
        return {
            "mirror_chance": np.array([chance]),
            "use_mirrored": np.array([chance > 0.5]),
            "side": np.array([-self._sign if chance > 0.5 else self._sign]),
        }

    def _label(self, sample: PoseDataSample) -> int:
        if "use_mirrored" in sample:
            return int(sample.use_mirrored)
        # Mirroring moves the labelled points too, so these are the face as the crop shows it.
        looks_to = facing(sample_markup(sample), labelled_points(sample.gt_instances))
        return int(looks_to * self._sign < 0)
