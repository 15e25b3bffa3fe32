"""Train other markups from a mesh."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.geometry import tight_box
from mmdvln.markups import get_markup
from mmdvln.markups.samples import sample_markup
from mmdvln.workflows.teacher.deriving import DERIVED, derive


@TRANSFORMS.register_module()
class DeriveMarkups(BaseTransform):
    """Derive other markups' labels from a ``mesh478`` face, and take its box from the first.

    It goes right before the crop. Unlike pseudo-labels, these also train the scores.

    Args:
        markups: ``ibug68``, ``mtfl5`` or both.
    """

    def __init__(self, markups: Sequence[str] = DERIVED) -> None:
        self.table = MarkupTable(tuple(map(get_markup, markups)))

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if sample_markup(results).name == "mesh478" and "pseudo_labels" not in results:
            found = [derive(results["keypoints"][0], name) for name in self.table.rows]
            results.update(pseudo_table=self.table, pseudo_labels=np.concatenate(found))
            results.update(derived=True, bbox=tight_box(found[0])[None])
        return results
