"""Points as tensors, for any rows of a table of markups: from a crop, or from its mirror image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmpose.utils.typing import InstanceList, SampleList
from torch import Tensor, nn

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.geometry import Size, width_height
from mmdvln.markups import Markup


class PointReader(nn.Module):
    """What flip tests, ``FlipArbiter`` and the export ask of a head.

    A subclass's ``forward(feats, rows)`` gives points ``(B, R, 2)`` as fractions of the crop,
    scores ``(B, R)``, and then its ``extras``.

    Attributes:
        table: The markups whose points ``rows`` index.
        input_size: The crop's size.
    """

    table: MarkupTable
    input_size: Size

    @property
    def extras(self) -> list[str]:
        """The names of the outputs that follow the points and scores."""
        return []

    def mirror_offsets(self, markup: Markup) -> Tensor | None:
        """``(K, 2)``: what to add to a mirrored crop's points, once they are mirrored back."""
        return None

    def rows(self, *markups: Markup) -> Tensor:
        """The table's rows for these markups, one after another."""
        spans = [self.table.rows[markup.name] for markup in markups]
        rows = [row for span in spans for row in range(span.start, span.stop)]
        return torch.tensor(rows, device=next(self.parameters()).device)

    def rows_for(self, markups: Sequence[Markup]) -> tuple[Tensor, list[slice]]:
        """The rows that a batch in these markups needs, and each face's own span of those."""
        wanted = MarkupTable(tuple(dict.fromkeys(markups)))
        return self.rows(*wanted.markups), [wanted.rows[markup.name] for markup in markups]

    def by_row(self, values: Sequence[Any], rows: Tensor) -> Tensor:
        """``(R,)``, from a value for each of the table's markups."""
        counts = [markup.num_points for markup in self.table.markups]
        return torch.tensor(np.repeat(values, counts).tolist(), device=rows.device)[rows]

    def read_mirrored(self, feats: Any, rows: Tensor) -> tuple[Tensor, ...]:
        """``forward`` for the features of mirrored crops, with the points mirrored back."""
        twins = torch.as_tensor(self.table.flip, device=rows.device)[rows]
        points, *others = self(feats, twins)
        # An array flips about (size - 1) / 2, not size / 2.
        width, _ = width_height(self.input_size)
        points = torch.stack([1 - 1 / width - points[..., 0], points[..., 1]], 2)
        offsets = {markup: self.mirror_offsets(markup) for markup in self.table.markups}
        if any(found is not None for found in offsets.values()):
            table = [
                torch.zeros(markup.num_points, 2, device=rows.device) if found is None else found
                for markup, found in offsets.items()
            ]
            points = points + torch.cat(table)[rows]
        return points, *others

    def average(
        self, plain: Sequence[Tensor], mirrored: Sequence[Tensor], rows: Tensor
    ) -> tuple[Tensor, ...]:
        """The mean of the two answers, for the rows whose markup can be mirrored."""
        share = self.by_row([0.5 * bool(markup.flip) for markup in self.table.markups], rows)
        shares = [share[:, None], share, *(share if x == "depth" else 0.5 for x in self.extras)]
        return tuple(a + s * (b - a) for a, b, s in zip(plain, mirrored, shares, strict=True))

    def instances(self, outputs: Sequence[Tensor], spans: Sequence[slice]) -> InstanceList:
        """MMPose's instances, in crop pixels, each with its own span of the rows."""
        points, scores = (output.detach().float().cpu().numpy() for output in outputs[:2])
        pixels = points * np.array(width_height(self.input_size), np.float32)
        return [
            InstanceData(
                keypoints=pixels[None, face, span], keypoint_scores=scores[None, face, span]
            )
            for face, span in enumerate(spans)
        ]

    def check_input_size(self, samples: SampleList) -> None:
        """Points are decoded by the model's size, and mapped back to the image by the crop's."""
        cropped, own = samples[0].get("input_size") if samples else None, self.input_size
        if cropped is not None and tuple(cropped) != width_height(own):
            raise ValueError(
                f"The crops are {tuple(cropped)} and the head decodes {width_height(own)}; "
                "set the size once, as codec.input_size"
            )
