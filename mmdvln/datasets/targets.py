"""A batch's labels as one tensor, built in the loader's workers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.registry import FUNCTIONS
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.markups import Markup

HIDDEN_WEIGHT = 0.1
"""The weight of a hidden point's guessed position: enough to keep it on the face."""
PERHAPS_COVERED = 100
"""In a sample's ``covered`` mask, the level that teaches no score. 255 teaches a low one."""


class MarkupLabels(NamedTuple):
    """One markup's labels for a batch. Faces without that markup have zero weights.

    Attributes:
        points: ``(B, K, 2)``, as fractions of the crop.
        weights: ``(B, K)``.
        scoring: ``(B, K)``: 1 where the error teaches the score, -1 where the score should be
            low whatever the error, and 0 where nothing is known.
    """

    points: Tensor
    weights: Tensor
    scoring: Tensor


class Targets(BaseDataElement):
    """Stands in for a batch's list of samples, which is slow to send between processes.

    Attributes:
        table: The markups that the batch has labels for.
        markups: Each face's own markup, by name.
        images: Each face's file, for messages.
        labels: ``(B, K, 4)`` over the table's points: x, y, weight and scoring.
        faces: ``(B, 2)``: whether the face is mirrored, and its box's diagonal in the crop.
        depth: ``(B, K)`` as fractions of the crop's width; NaN where there is none.
        lost: ``(B,)``: whether the crop has no face that can be fitted.
    """

    @classmethod
    def gather(cls, samples: Sequence[Any]) -> Targets:
        """From a list of packed samples, or a list that holds their ``Targets`` already."""
        if isinstance(samples[0], cls):
            return samples[0]
        teachers = {id(s.pseudo_table): s.pseudo_table for s in samples if "pseudo_labels" in s}
        markups = {m.name: m for teacher in teachers.values() for m in teacher.markups}
        markups.update((sample.markup.name, sample.markup) for sample in samples)
        table = MarkupTable(tuple(markups[name] for name in sorted(markups)))
        count = sum(markup.num_points for markup in table.markups)
        labels = np.zeros((len(samples), count, 4), np.float32)

        for teacher in teachers.values():
            students = [i for i, s in enumerate(samples) if s.get("pseudo_table") is teacher]
            points = np.stack([samples[i].pseudo_labels for i in students])
            placed = np.isfinite(points[..., :1])
            derived = np.array([samples[i].get("derived", 0.0) for i in students])[:, None, None]
            scoring = np.where(placed, derived, -1.0)
            pseudo = np.concatenate([np.where(placed, points, 0), placed, scoring], axis=2)
            for name, rows in teacher.rows.items():
                labels[students, table.rows[name]] = pseudo[:, rows]

        for row, sample in zip(labels, samples, strict=True):
            own, given = row[table.rows[sample.markup.name]], sample.gt_instance_labels
            own[:, :2] = given.keypoint_labels[0].cpu().numpy()
            own[:, 2] = given.keypoint_weights[0].cpu().numpy()
            own[:, 3] = own[:, 2] > 0
            if "hidden" in sample:
                own[sample.hidden, 2:] = HIDDEN_WEIGHT, -1
            for name, unseen in sample.get("turned_away", {}).items():
                row[table.rows[name]][unseen, 3] = -1
            if "covered" in sample:
                cover = (row[:, 2] > 0) * _levels(sample.covered, row[:, :2])
                row[(cover == PERHAPS_COVERED) & (row[:, 3] > 0), 3] = 0
                row[cover > 127, 3] = -1

        depth = np.full(labels.shape[:2], np.nan, np.float32)
        lost = np.array([sample.get("no_face", False) for sample in samples])
        labels[lost] = 0, 0, 0, -1
        for index, sample in enumerate(samples):
            if "depth" in sample and not lost[index]:
                depth[index, table.rows[sample.markup.name]] = sample.depth

        faces = [(sample.get("flip", False), sample.get("face_size", 1.0)) for sample in samples]
        names = [sample.markup.name for sample in samples]
        images = [str(sample.get("img_path", "an array")) for sample in samples]
        return cls(
            metainfo={"table": table, "markups": names, "images": images},
            labels=torch.from_numpy(labels),
            faces=torch.tensor(faces, dtype=torch.float32),
            depth=torch.from_numpy(depth),
            lost=torch.from_numpy(lost),
        )

    def of(self, markup: Markup) -> MarkupLabels:
        if markup.name in self.table.rows:
            labels = self.labels[:, self.table.rows[markup.name]]
        else:
            labels = self.labels.new_zeros(len(self.labels), markup.num_points, 4)
        return MarkupLabels(labels[..., :2], labels[..., 2], labels[..., 3])


def _levels(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A mask of the crop's size, at points that are fractions of the crop."""
    size = np.array(mask.shape[::-1])
    x, y = (points * size).round().astype(int).clip(0, size - 1).T
    return mask[y, x]


@FUNCTIONS.register_module()
def collate_faces(batch: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A training ``collate_fn`` that stacks the images, and gathers the labels into tensors."""
    images = torch.utils.data.default_collate([item["inputs"] for item in batch])
    targets = Targets.gather([item["data_samples"] for item in batch])
    return {"inputs": images, "data_samples": [targets]}
