"""How well a ``FaceDetector`` agrees with its scenes' labels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmpose.registry import METRICS

from mmdvln.datasets.scenes.photos import Verdict
from mmdvln.geometry import Placement
from mmdvln.runtime.detection.detector import same_face


@dataclass
class _Tally:
    """One scene's count of faces, each detection's score and whether it is one, and its errors."""

    faces: int
    detections: list[tuple[float, bool]]
    errors: list[tuple[float, float, float]]


@METRICS.register_module()
class DetectionMetric(BaseMetric):
    """``AP``, and the median errors of the placements.

    ``shift`` and ``side`` are shares of the true side, and ``roll`` is in degrees. A detection on
    an unsure face counts neither way.
    """

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        for sample in data_samples:
            self.results.append(_tally(sample["found"].tolist(), sample["faces"].tolist()))

    def compute_metrics(self, results: list[_Tally]) -> dict[str, float]:
        ranked = sorted((one for tally in results for one in tally.detections), reverse=True)
        right = np.array([is_face for _, is_face in ranked], bool)
        precisions = right.cumsum() / np.arange(1, len(right) + 1)
        faces = max(sum(tally.faces for tally in results), 1)
        metrics = {"AP": float(precisions[right].sum() / faces)}
        if errors := [one for tally in results for one in tally.errors]:
            metrics.update(zip(("shift", "side", "roll"), np.median(errors, 0), strict=True))
        return {name: float(value) for name, value in metrics.items()}


def _tally(found: list[list[float]], labels: list[list[float]]) -> _Tally:
    waiting = {Placement(*place): verdict for *place, verdict in labels if verdict != Verdict.FALSE}
    tally = _Tally(sum(verdict >= Verdict.ROUGH for verdict in waiting.values()), [], [])
    kept: list[Placement] = []
    for score, *values in sorted(found, reverse=True):
        place = Placement(*values)
        if any(same_face(place, other) for other in kept):
            continue
        kept.append(place)
        matches = [true for true in waiting if same_face(place, true)]
        true = max(matches, key=waiting.__getitem__, default=None)
        verdict = Verdict.FALSE if true is None else waiting.pop(true)
        if verdict != Verdict.UNSURE:
            tally.detections.append((score, verdict != Verdict.FALSE))
        if true is not None and verdict == Verdict.FITTED:
            shift = math.dist(place[:2], true[:2]) / true.side
            turn = abs((place.roll - true.roll + 180) % 360 - 180)
            tally.errors.append((shift, abs(place.side / true.side - 1), turn))
    return tally
