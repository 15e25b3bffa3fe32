"""DA-Net's head (section 3.1, Eq. 1): one regressor for each markup, on shared features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmpose.registry import MODELS
from mmpose.utils.typing import InstanceList, OptConfigType, OptMultiConfig, SampleList
from torch import Tensor

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.geometry import plain_size
from mmdvln.markups import Markup, MarkupSpec
from mmdvln.models.heads.auxiliary import Fit
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.parts import build_parts
from mmdvln.models.heads.point_reader import PointReader
from mmdvln.models.heads.regressor import Regressors


@MODELS.register_module()
class MultiMarkupRegressionHead(MarkupHead, PointReader):
    """Predict any of several markups for any face, and learn each from the faces that have it.

    Example:
        ``head=dict(type="MultiMarkupRegressionHead", markups=["ibug68", "wflw98"])``

    Args:
        markups: Names, markup files, their data, or MMPose's ``metainfo``.
            ``dict(found_in=folder)`` is the markup of the set there. Without that folder, or
            without ``markups``, the head takes those of the checkpoint that it loads.
        in_channels: The features' width. ``DANet`` fills it in.
        readout: ``linear``, as in the paper, or ``spatial``, which needs a feature map.
        lambdas: Eq. 1's weight for each markup by name; 1 for those not named.
        loss: Eq. 1's norm, or another coordinate loss, ours or MMPose's.
        decoder: The ``RegressionLabel`` config, which gives the crop's size.
        score_distance: A score is the chance of lying this near the truth, over the box's diagonal.
        mirror_offsets: Learn how each point's labels lean to one side. 300-W's do, and mirror
            augmentation would otherwise average that away.
        optional: The markups that the head drops if a loaded checkpoint lacks them, so that one
            config opens weights with and without them.
        num_joints: What a config inherits from ``RegressionHead``. It changes nothing.
        **parts: What the paper does not have: the scores' loss, depth, quality and so on. See
            :func:`mmdvln.models.heads.parts.build_parts`.
    """

    def __init__(
        self,
        markups: Sequence[MarkupSpec] | None = None,
        in_channels: int = 0,
        readout: str = "linear",
        lambdas: Mapping[str, float] | None = None,
        loss: OptConfigType = None,
        decoder: OptConfigType = None,
        score_distance: float = 0.02,
        mirror_offsets: bool = False,
        optional: Sequence[str] = (),
        num_joints: int | None = None,
        init_cfg: OptMultiConfig = None,
        **parts: Any,
    ) -> None:
        super().__init__(init_cfg)
        if not in_channels:
            raise ValueError(
                'The head needs in_channels. To have it measured, add model = dict(type="DANet")'
            )
        self.input_size = plain_size(decoder["input_size"]) if decoder else 1
        self.score_distance = score_distance
        self.regressors: Any = Regressors(markups, in_channels, readout, mirror_offsets, optional)
        self.lambdas = dict(lambdas or {})
        self.regressors.check_names("lambdas", self.lambdas)
        self.loss_module = MODELS.build(loss or {"type": "ShapeNormLoss"})
        self.point_sampler, self.auxiliary_losses, self.whole_face = build_parts(
            self.regressors, in_channels, score_distance, **parts
        )

    def loss(
        self,
        feats: Sequence[Tensor],
        batch_data_samples: SampleList,
        train_cfg: OptConfigType = None,
    ) -> dict[str, Tensor]:
        """Eq. 1, ``sum_i sum_j lambda_i * ||s_ij - w_i^T Phi(I_ij)||``, over the batch's size."""
        features = feats[-1]  # Phi(I), for every face
        targets = self.targets(batch_data_samples).to(features.device)
        losses, fits = {}, []
        for name, regressor in self.regressors.items():  # the sum over the datasets i
            labels = self.point_sampler(targets, regressor.markup)  # s_ij, for its faces j
            prediction = regressor(features, labels)  # w_i^T Phi(I_ij)
            error = labels.points - prediction.points
            # The norm is a mean over j, so the number of faces turns it into their sum.
            weight = self.lambdas.get(name, 1.0) * len(error) / len(features)
            losses[f"loss_{name}"] = weight * self._norm(error * labels.weights[..., None])
            fits.append(Fit(regressor, labels, prediction, error, weight))

        for auxiliary_loss in self.auxiliary_losses:
            losses |= auxiliary_loss(fits)
        if self.whole_face:
            losses |= self.whole_face.loss(features, targets, fits)
        return losses

    def forward(self, feats: Sequence[Tensor], rows: Tensor | None = None) -> tuple[Tensor, ...]:
        """Read points from features.

        Args:
            feats: The last is used: ``(B, C)`` or ``(B, C, H, W)``.
            rows: ``(R,)``, which points of ``table`` to compute. The default markup's by default.

        Returns:
            Points ``(B, R, 2)`` as fractions of the crop, scores ``(B, R)``, and any ``extras``.
        """
        rows = self.rows(self.markup()) if rows is None else rows
        points, scores = self.regressors(feats[-1], rows)
        extras = self.whole_face(feats[-1], self.table, rows) if self.whole_face else []
        return points, scores, *extras

    def predict(
        self, feats: Any, batch_data_samples: SampleList, test_cfg: OptConfigType = None
    ) -> InstanceList:
        """Each sample's points in crop pixels, in its labels' markup or else in the default one.

        Under ``test_cfg.flip_test``, ``feats`` is a pair, for the crops and their mirror images.
        Beside markups that can be mirrored, one with no flip map gets the plain answer.
        """
        self.check_input_size(batch_data_samples)
        markups = self.markups_for(batch_data_samples)
        rows, spans = self.rows_for(markups)
        if (test_cfg or {}).get("flip_test"):
            if not any(markup.flip for markup in self.table.markups):
                raise ValueError(f"flip_test needs a flip map, which {markups[0].name} lacks")
            found = self.average(self(feats[0], rows), self.read_mirrored(feats[1], rows), rows)
        else:
            found = self(feats, rows)
        return self.instances(found, spans)

    @property
    def table(self) -> MarkupTable:  # type: ignore[override]
        """All the markups' points, one markup after another."""
        return MarkupTable(tuple(regressor.markup for regressor in self.regressors.values()))

    @property
    def extras(self) -> list[str]:
        """Which of ``depth`` and ``quality`` ``forward`` gives, after the points and scores."""
        return self.whole_face.outputs if self.whole_face else []

    def rows(self, *markups: Markup) -> Tensor:
        """The table's rows for these markups, each of which must have been trained."""
        if lacking := [m.name for m in markups if self.regressors[m.name].untrained]:
            raise ValueError(f"The checkpoint has no regressor for {', '.join(lacking)}")
        return super().rows(*markups)

    def mirror_offsets(self, markup: Markup) -> Tensor | None:
        return self.regressors[markup.name].mirror_back_offsets()

    def _norm(self, error: Tensor) -> Tensor:
        """The error is weighted already, so any loss serves, whatever its ``use_target_weight``."""
        with torch.autocast(error.device.type, enabled=False):
            return self.loss_module(error, torch.zeros_like(error), torch.ones_like(error[..., :1]))
