"""DA-Net's head: one regressor for each markup, on shared features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmpose.registry import MODELS
from mmpose.utils.typing import InstanceList, OptConfigType, OptMultiConfig, SampleList
from torch import Tensor, nn
from torch.nn import functional

from mmdvln.datasets.metainfo import awaits_data, found_in
from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.datasets.targets import MarkupLabels, Targets
from mmdvln.geometry import Size, plain_size, width_height
from mmdvln.markups import Markup, MarkupSpec
from mmdvln.models.heads.markup_head import MarkupHead, resolve
from mmdvln.models.heads.readouts import READOUTS, Reading, map_cross_entropy
from mmdvln.models.heads.regressor import Regressor, read_definition
from mmdvln.models.heads.whole_face import WholeFace
from mmdvln.models.losses import part_shape_loss

_MIRROR_OFFSET_SCALE = 0.02


@MODELS.register_module()
class MultiMarkupRegressionHead(MarkupHead):
    """Predict any of several markups for any face, and learn each from the faces that have it.

    All the markups' points form one table, and ``rows`` of it say which to compute.

    Args:
        markups: Names, markup files, their data, or MMPose's ``metainfo``.
            ``dict(found_in=folder)`` stands for the markup of the set there, which a runner fills
            in, or else for what a loaded checkpoint holds.
        in_channels: The features' width. ``DANet`` fills it in.
        readout: ``linear``, as in the paper, or ``spatial``, which needs a feature map.
        lambdas: Eq. 1's weight for each markup by name; 1 for those not named.
        loss: A coordinate loss, ours or MMPose's. Eq. 1's by default.
        map_weight: The weight of a cross-entropy that keeps the spatial read-out's maps sharp.
        score_weight: The weight of the loss that teaches the scores.
        score_distance: A score is the chance of lying this near the truth, over the box's diagonal.
        mirror_offsets: Learn how each point's labels lean to one side. 300-W's do, and mirror
            augmentation would otherwise average that away.
        decoder: The ``RegressionLabel`` config, which gives the crop's size.
        num_joints: What a config inherits from ``RegressionHead``. It changes nothing.
        depth: The markups that also learn depth, from the faces whose labels have it.
        quality: Learn whether a crop holds a face that is fitted well. ``LoseFace`` gives it the
            crops that do not.
        part_weights: Weights in the loss for parts by name, in every markup that has them.
        most_points: By markup, how many of its points a step on a CPU trains, drawn by their
            weights. A dense markup otherwise costs more than a small backbone.
        eye_weight: The weight of a loss on each eye's shape, its iris included, apart from its
            place. Blinks and the gaze move points by less than their usual error.
        optional: The markups that the head does without if a loaded checkpoint lacks them, or if
            ``markups`` leaves them out. One config then opens weights with and without them.
    """

    def __init__(
        self,
        markups: Sequence[MarkupSpec],
        in_channels: int = 0,
        readout: str = "linear",
        lambdas: Mapping[str, float] | None = None,
        loss: OptConfigType = None,
        map_weight: float = 0.002,
        score_weight: float = 0.01,
        score_distance: float = 0.02,
        mirror_offsets: bool = False,
        decoder: OptConfigType = None,
        init_cfg: OptMultiConfig = None,
        num_joints: int | None = None,
        depth: Sequence[str] = (),
        quality: bool = False,
        part_weights: Mapping[str, float] | None = None,
        most_points: Mapping[str, int] | None = None,
        eye_weight: float = 0.0,
        optional: Sequence[str] = (),
    ) -> None:
        super().__init__(init_cfg)
        if readout not in READOUTS:
            raise ValueError(f"readout must be one of {list(READOUTS)}; got {readout!r}")
        self.readout, vectors = READOUTS[readout]
        self._shape = (vectors, in_channels, mirror_offsets)
        self.input_size: Size = plain_size(decoder["input_size"]) if decoder else 1
        found = [resolve(spec) for spec in markups]
        self._awaited = list(filter(awaits_data, markups))
        self.part_weights, self.most_points = dict(part_weights or {}), dict(most_points or {})
        self.regressors: Any = nn.ModuleDict()
        for markup in filter(None, found):
            self._add(markup)
        self.lambdas, self._optional = dict(lambdas or {}), set(optional)
        depth = [name for name in depth if name in self.regressors or name not in optional]
        named: dict[str, Iterable[str]] = {"depth": depth}
        named |= {} if self._awaited else {"lambdas": self.lambdas, "most_points": self.most_points}
        for key, names in named.items():
            if unknown := sorted(set(names) - set(self.regressors)):
                raise ValueError(f"{key} names {unknown}, not among {list(self.regressors)}")
        counts = {name: self.markup(name).num_points for name in depth}
        self.whole_face = WholeFace(in_channels, counts, quality) if depth or quality else None
        self.loss_module = MODELS.build(loss or {"type": "ShapeNormLoss"})
        self.map_weight, self.score_weight = map_weight, score_weight
        self.score_distance, self.eye_weight = score_distance, eye_weight

    @property
    def table(self) -> MarkupTable:  # type: ignore[override]
        """The markups, in the order that ``rows`` index."""
        return MarkupTable(tuple(regressor.markup for regressor in self.regressors.values()))

    @property
    def extras(self) -> list[str]:
        """Which of ``depth`` and ``quality`` ``forward`` gives, after the points and scores."""
        return self.whole_face.outputs if self.whole_face else []

    def init_weights(self) -> None:
        """For a loop of one's own, which has no runner to fill in ``found_in``."""
        for markup in filter(None, map(found_in, self._awaited)):
            self._add(markup)
        super().init_weights()

    def rows(self, *markups: Markup) -> Tensor:
        """The table's rows for these markups, one after another."""
        if lacking := [m.name for m in markups if self.regressors[m.name].untrained]:
            raise ValueError(f"The checkpoint has no regressor for {', '.join(lacking)}")
        spans = [self.table.rows[markup.name] for markup in markups]
        rows = [row for span in spans for row in range(span.start, span.stop)]
        return torch.tensor(rows, device=next(self.parameters()).device)

    def mirror_offsets(self, markup: Markup) -> Tensor | None:
        """``(K, 2)``: what ``forward`` adds to a mirrored crop's points, once turned back."""
        offsets = self.regressors[markup.name].mirror_offset
        if offsets is None or markup.flip is None:
            return None
        return _MIRROR_OFFSET_SCALE * offsets[list(markup.flip)] * offsets.new_tensor([-1, 1])

    def forward(
        self, feats: Sequence[Tensor], rows: Tensor | None = None, mirrored: bool = False
    ) -> tuple[Tensor, ...]:
        """Read points from features.

        Args:
            feats: The last is used: ``(B, C)`` or ``(B, C, H, W)``.
            rows: ``(R,)``; the default markup's if it is not given.
            mirrored: Whether the features are of mirrored crops. The points then come back as
                they lie in the unmirrored ones.

        Returns:
            Points ``(B, R, 2)`` as fractions of the crop, scores ``(B, R)``, and any ``extras``.
        """
        rows = self.rows(self.markup()) if rows is None else rows
        regressors = list(self.regressors.values())
        if mirrored:
            rows = torch.as_tensor(self.table.flip, device=rows.device)[rows]
        weight = torch.cat([r.weight for r in regressors])[rows]
        bias = torch.cat([r.bias for r in regressors])[rows]
        calibration = torch.cat([r.calibration.expand(len(r.bias), 2) for r in regressors])[rows]
        points, logits, _ = self.readout(feats[-1], weight, bias)
        if mirrored:
            if regressors[0].mirror_offset is not None:
                offsets = torch.cat([r.mirror_offset for r in regressors])[rows]
                points = points + _MIRROR_OFFSET_SCALE * offsets
            # An array flips about (size - 1) / 2, not size / 2.
            width, _ = width_height(self.input_size)
            points = torch.stack([1 - 1 / width - points[..., 0], points[..., 1]], 2)
        scores = (logits * calibration[:, 0] + calibration[:, 1]).sigmoid()
        extras = self.whole_face(feats[-1], self.table, rows) if self.whole_face else []
        return points, scores, *extras

    def average(
        self, plain: Sequence[Tensor], mirrored: Sequence[Tensor], rows: Tensor
    ) -> tuple[Tensor, ...]:
        """The mean of ``forward``'s two answers, for the rows whose markup can be mirrored."""
        shares = [0.5 * bool(m.flip) for m in self.table.markups for _ in range(m.num_points)]
        share = torch.tensor(shares, device=rows.device)[rows]
        mixes = [share[:, None], share, *(share if x == "depth" else 0.5 for x in self.extras)]
        return tuple(a + mix * (b - a) for a, b, mix in zip(plain, mirrored, mixes, strict=False))

    def predict(
        self, feats: Any, batch_data_samples: SampleList, test_cfg: OptConfigType = None
    ) -> InstanceList:
        """Each sample's points, in crop pixels. ``flip_test`` averages with the mirrored crop's."""
        check_input_size(self.input_size, batch_data_samples)
        markups = self.markups_for(batch_data_samples)
        table = MarkupTable(tuple(dict.fromkeys(markups)))
        rows = self.rows(*table.markups)
        if (test_cfg or {}).get("flip_test"):
            if fixed := [markup.name for markup in table.markups if markup.flip is None]:
                raise ValueError(f"flip_test needs a flip map, which {', '.join(fixed)} lacks")
            plain, mirrored = self(feats[0], rows), self(feats[1], rows, mirrored=True)
            found = self.average(plain, mirrored, rows)
        else:
            found = self(feats, rows)
        return self.decode(found, [table.rows[markup.name] for markup in markups])

    def decode(
        self, batch_outputs: Sequence[Tensor], spans: Sequence[slice] | None = None
    ) -> InstanceList:
        """Turn ``forward``'s outputs into instances, keeping each face's own span of the rows."""
        points, scores = (output.detach().float().cpu().numpy() for output in batch_outputs[:2])
        size = np.array(width_height(self.input_size), np.float32)
        return [
            InstanceData(
                keypoints=points[None, face, span] * size,
                keypoint_scores=scores[None, face, span],
            )
            for face, span in enumerate(spans or [slice(None)] * len(points))
        ]

    def loss(
        self,
        feats: Sequence[Tensor],
        batch_data_samples: SampleList,
        train_cfg: OptConfigType = None,
    ) -> dict[str, Tensor]:
        """Eq. 1, divided by the whole batch so that it does not depend on the batch's mix."""
        features = feats[-1]
        targets = self.targets(batch_data_samples).to(features.device)
        self.require(targets.own)
        losses, extra = {}, features.new_zeros((), dtype=torch.float32)
        error_sums, counts = extra.new_zeros((2, len(features)))
        for name, regressor in self.regressors.items():
            regressor.untrained = False
            labels = targets.of(regressor.markup)
            faces = _faces_to_compute(labels)
            points, emphasis = self._points_to_compute(regressor)
            labels = MarkupLabels(*(value[faces][:, points] for value in labels))
            labels = labels._replace(weights=labels.weights * emphasis)
            mirrored, diagonals = targets.faces[faces].unbind(1)
            reading = self.readout(
                features[faces], regressor.weight[points], regressor.bias[points]
            )
            with torch.autocast(features.device.type, enabled=False):
                error = reading.points - labels.points
                if regressor.mirror_offset is not None:
                    offsets = _MIRROR_OFFSET_SCALE * regressor.mirror_offset[points]
                    error = error + mirrored[:, None, None] * offsets
                # Weighting the error here works whether or not the loss has `use_target_weight`.
                weighted = error * labels.weights[..., None]
                value = self.loss_module(
                    weighted, torch.zeros_like(weighted), torch.ones_like(weighted[..., :1])
                )
                share = self.lambdas.get(name, 1.0) * len(error) / len(features)
                losses[f"loss_{name}"] = share * value
                distances = error.detach().norm(dim=2) / diagonals[:, None]
                extra = extra + share * self._map_and_score_loss(reading, labels, distances)
                if self.eye_weight:
                    eyes = regressor.eyes[:, points] * (labels.weights[:, None] > 0)
                    extra = extra + share * self.eye_weight * part_shape_loss(error, eyes)
                error_sums[faces] += (distances * (labels.scoring > 0)).sum(1)
                counts[faces] += (labels.scoring > 0).sum(1)
        if self.whole_face:
            losses |= self.whole_face.loss(features, targets, error_sums / counts)
        return {**losses, "loss_aux": extra}

    def targets(self, samples: SampleList) -> Targets:
        """A batch's labels, from our loader or from MMPose's."""
        if bare := [s for s in samples if not isinstance(s, Targets) and "markup" not in s]:
            for sample, markup in zip(bare, self.markups_to_learn(bare), strict=True):
                sample.set_field(markup, "markup", field_type="metainfo")
        return Targets.gather(samples)

    def _points_to_compute(self, regressor: Regressor) -> tuple[Tensor | slice, Tensor | float]:
        """Some points drawn by their weights, or all of them and those weights."""
        most, weights = self.most_points.get(regressor.markup.name), regressor.emphasis
        if most and not weights.is_cuda:
            return torch.multinomial(weights, most, replacement=True), 1.0
        return slice(None), weights

    def _map_and_score_loss(
        self, reading: Reading, labels: MarkupLabels, distances: Tensor
    ) -> Tensor:
        near = (labels.scoring > 0) / (1 + (distances / self.score_distance) ** 4)
        loss = self.score_weight * functional.binary_cross_entropy_with_logits(
            reading.logits, near, labels.scoring.abs()
        )
        if reading.maps is not None and self.map_weight:
            spread = map_cross_entropy(reading.maps, labels.points)
            loss = loss + self.map_weight * (spread * labels.weights).mean()
        return loss

    def _add(self, markup: Markup) -> None:
        if markup.name not in self.regressors:
            self.regressors[markup.name] = Regressor(markup, *self._shape, self.part_weights)
        elif self.regressors[markup.name].markup != markup:
            raise ValueError(f"Two different markups are called {markup.name}")

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        if self._awaited:
            for key, value in state.items():
                if key.startswith(f"{prefix}regressors.") and key.endswith(".definition"):
                    markup = read_definition(value)
                    if markup.name not in self.regressors:
                        self._add(markup)
            self.to(next(self.parameters()).device)
            self._awaited = []
        for name in self._optional & set(self.regressors):
            if f"{prefix}regressors.{name}.weight" not in state:
                del self.regressors[name]
        super()._load_from_state_dict(state, prefix, *args)


def check_input_size(size: Size, samples: SampleList) -> None:
    """Points are decoded by the model's size, and mapped back to the image by the crop's."""
    cropped = samples[0].get("input_size") if samples else None
    if cropped is not None and tuple(cropped) != width_height(size):
        raise ValueError(
            f"The crops are {tuple(cropped)} and the head decodes {width_height(size)}; "
            "set the size once, as codec.input_size"
        )


def _faces_to_compute(labels: MarkupLabels) -> Tensor | slice:
    """A CPU skips the faces without labels. On a GPU, finding them would cost more than it saves.

    One face always stays, so that every weight gets a gradient, as distributed training requires.
    """
    if labels.weights.device.type != "cpu":
        return slice(None)
    faces = (labels.weights.any(1) | labels.scoring.any(1)).nonzero()[:, 0]
    return slice(None) if len(faces) == len(labels.weights) else faces if len(faces) else slice(1)
