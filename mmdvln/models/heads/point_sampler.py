"""Which faces and points of a batch one regressor is trained on, and with what weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from mmdvln.datasets.targets import MarkupLabels, Targets
from mmdvln.markups import Markup


class SampledLabels(NamedTuple):
    """One markup's labels for ``F`` of a batch's faces and ``P`` of its points.

    Attributes:
        faces: Which faces of the batch these are.
        indices: Which points of the markup.
        points: ``(F, P, 2)``, as fractions of the crop.
        weights: ``(F, P)``, 0 for a point without a label.
        scoring: ``(F, P)``, as in ``MarkupLabels``.
        mirrored: ``(F,)``, 1 for a face that was mirrored.
        diagonals: ``(F,)``, each box's diagonal as a fraction of the crop.
    """

    faces: Tensor | slice
    indices: Tensor | slice
    points: Tensor
    weights: Tensor
    scoring: Tensor
    mirrored: Tensor
    diagonals: Tensor


class PointSampler:
    """By default, every labelled point counts once. ``build_parts`` explains the arguments."""

    def __init__(self, part_weights: Mapping[str, float], most_points: Mapping[str, int]) -> None:
        self.part_weights, self.most_points = dict(part_weights), dict(most_points)
        self._emphases: dict[tuple[str, torch.device], Tensor] = {}

    def __call__(self, targets: Targets, markup: Markup) -> SampledLabels:
        labels = targets.of(markup)
        faces = _labelled_faces(labels)
        indices: Tensor | slice = slice(None)
        emphasis = self._emphasis(markup, labels.weights.device)
        if (most := self.most_points.get(markup.name)) and not emphasis.is_cuda:
            indices = torch.multinomial(emphasis, most, replacement=True)
            emphasis = emphasis.new_ones(())  # The draw has weighted them.
        points, weights, scoring = (value[faces][:, indices] for value in labels)
        mirrored, diagonals = targets.faces[faces].unbind(1)
        return SampledLabels(
            faces, indices, points, weights * emphasis, scoring, mirrored, diagonals
        )

    def _emphasis(self, markup: Markup, device: torch.device) -> Tensor:
        """``(K,)`` weights of mean 1. They are kept, since a CUDA graph cannot record a copy."""
        if (markup.name, device) not in self._emphases:
            emphasis = torch.ones(markup.num_points)
            for part, weight in self.part_weights.items():
                emphasis[list(markup.parts.get(part, ()))] = weight
            self._emphases[markup.name, device] = (emphasis / emphasis.mean()).to(device)
        return self._emphases[markup.name, device]


def _labelled_faces(labels: MarkupLabels) -> Tensor | slice:
    """A CPU skips the faces without labels. On a GPU, finding them would cost more than it saves.

    One face always stays, so that every weight gets a gradient, as distributed training requires.
    """
    if labels.weights.device.type != "cpu":
        return slice(None)
    faces = (labels.weights.any(1) | labels.scoring.any(1)).nonzero()[:, 0]
    return slice(None) if len(faces) == len(labels.weights) else faces if len(faces) else slice(1)
