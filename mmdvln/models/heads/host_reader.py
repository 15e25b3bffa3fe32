"""Any of MMPose's top-down heads as a ``PointReader``, and any batch's labels to go with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmpose.codecs import UDPHeatmap
from mmpose.structures import PoseDataSample
from mmpose.utils.typing import SampleList
from torch import Tensor

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.datasets.targets import Targets
from mmdvln.geometry import Size, width_height
from mmdvln.markups import Markup
from mmdvln.markups.samples import sample_markup
from mmdvln.models.blocks import last_level
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.multi_markup_head import MultiMarkupHead
from mmdvln.models.heads.point_reader import PointReader


class HostReader(PointReader):
    """Reads points through the head's own ``predict``, so its own codec decodes them."""

    def __init__(self, head: Any, markups: Sequence[Markup], input_size: Size) -> None:
        super().__init__()
        self.head, self.input_size = head, input_size
        self.table = MarkupTable(tuple(dict.fromkeys(markups)))

    @property
    def heads(self) -> list[Any]:
        """The plain head of each of the table's markups."""
        several = isinstance(self.head, MultiMarkupHead)
        return [self.head.heads[m.name] if several else self.head for m in self.table.markups]

    def mirror_offsets(self, markup: Markup) -> Tensor | None:
        """UDP puts the crop's last pixel at 1, and other codecs one pixel short of it."""
        if not isinstance(getattr(self.heads[0], "decoder", None), UDPHeatmap):
            return None
        offset = [1 / width_height(self.input_size)[0], 0]
        return torch.tensor([offset] * markup.num_points, device=next(self.parameters()).device)

    def forward(self, feats: Any, rows: Tensor) -> tuple[Tensor, ...]:
        points, scores = zip(*(self.decode(head, feats) for head in self.heads), strict=True)
        return torch.cat(points, 1)[:, rows], torch.cat(scores, 1)[:, rows]

    def decode(self, head: Any, feats: Any) -> tuple[Tensor, Tensor]:
        """One plain head's points, as fractions of the crop, and its scores."""
        size, features = width_height(self.input_size), last_level(feats)
        samples = [PoseDataSample(metainfo={"input_size": size}) for _ in features]
        options = {**getattr(self.head, "test_cfg", {}), "flip_test": False}
        found = head.predict(feats, samples, {**options, "output_heatmaps": False})
        points = np.concatenate([instance.keypoints[..., :2] for instance in found]) / size
        scores = np.concatenate([instance.keypoint_scores for instance in found])
        as_tensor = features.new_empty(0, dtype=torch.float32).new_tensor
        return as_tensor(points), as_tensor(scores)


def reader_for(head: Any, markups: Sequence[Markup], input_size: Size) -> PointReader:
    """A reader whose table has these markups: the head itself, if it is one."""
    return head if isinstance(head, PointReader) else HostReader(head, markups, input_size)


def markups_for(head: Any, samples: SampleList) -> list[Markup]:
    """The markup that any head predicts for each sample."""
    if isinstance(head, MarkupHead):
        return head.markups_for(samples)
    return [sample_markup(sample) for sample in samples]


def crop_labels(
    head: Any, samples: SampleList, input_size: Size
) -> tuple[list[Markup], Tensor, Tensor]:
    """A training batch's labels, over the rows that ``PointReader.rows_for`` gives for it.

    Returns:
        Each face's markup, ``(B, R, 2)`` points as fractions of the crop, and ``(B, R)`` weights,
        which are 0 outside each face's own markup.
    """
    if isinstance(batch := samples[0], Targets):
        head.require(batch.markups)
        markups = [head.markup(name) for name in batch.markups]
        labels = [[x[face].cpu() for x in batch.of(m)[:2]] for face, m in enumerate(markups)]
    else:
        several = isinstance(head, MarkupHead)
        markups = head.markups_to_learn(samples) if several else markups_for(head, samples)
        labels = [_sample_labels(sample, input_size) for sample in samples]
    table = MarkupTable(tuple(dict.fromkeys(markups)))
    count = sum(markup.num_points for markup in table.markups)
    points, weights = torch.zeros(len(markups), count, 2), torch.zeros(len(markups), count)
    for face, (markup, own) in enumerate(zip(markups, labels, strict=True)):
        span = table.rows[markup.name]
        points[face, span], weights[face, span] = own
    return markups, points, weights


def _sample_labels(sample: PoseDataSample, input_size: Size) -> list[Tensor]:
    given, labels = sample.gt_instances, sample.gt_instance_labels
    if "transformed_keypoints" in given:
        points = torch.tensor(given.transformed_keypoints[0, :, :2] / width_height(input_size))
    elif "keypoint_labels" in labels:
        points = labels.keypoint_labels[0].cpu()
    else:
        raise ValueError(
            "FlipArbiter needs the labels in crop pixels. End the training pipeline with "
            'dict(type="PackPoseInputs", pack_transformed=True).'
        )
    visible = np.asarray(given.keypoints_visible)[0].reshape(len(points), -1)[:, 0]
    return [points, torch.tensor(visible > 0)]
