"""Train other markups from a mesh."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.geometry import tight_box
from mmdvln.markups import get_markup, mesh
from mmdvln.markups.samples import sample_markup
from mmdvln.workflows.teacher.deriving import DERIVED, derive, weights


@TRANSFORMS.register_module()
class DeriveMarkups(BaseTransform):
    """Derive other markups' labels from a ``mesh478`` face, and take its box from the first.

    It goes right before the crop. Unlike pseudo-labels, these also train the scores. Where
    the face has depth, points that the head itself hides learn low ones.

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
            if "depth" in results:
                results["turned_away"] = _turned_away(results, self.table.rows)
        return results


def _turned_away(results: dict[str, Any], names: Iterable[str]) -> dict[str, np.ndarray]:
    """By markup, the points that lie past the edge of a head that is taken for a cylinder."""
    points, depth = results["keypoints"][0], results["depth"]
    right, left = get_markup("mesh478").eye_corners or (0, 0)
    yaw = math.atan2(depth[left] - depth[right], math.dist(points[left], points[right]))
    return {name: abs(_bearings(name) + yaw) > math.pi / 2 for name in ("mesh478", *names)}


@cache
def _bearings(name: str) -> np.ndarray:
    """Each point's angle around the head. A derived jaw keeps to the outline until the profile."""
    across = mesh.mean_shape()[:, 0] / mesh.mean_shape()[:, 0].max()
    return np.arcsin(across if name == "mesh478" else (weights(name) @ across).clip(-0.6, 0.6))
