"""How often an arbiter decides well."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmpose.registry import METRICS

from mmdvln.markups.sides import facing
from mmdvln.scoring.measures import mean_error
from mmdvln.scoring.records import FaceRecord, by_dataset, parts_of


@METRICS.register_module()
class DecisionMetric(BaseMetric):
    """How often CD-Net is right, under ``<dataset>[/<subset>]/<measure>``.

    ``side_accuracy`` compares the predicted side with the yaw label, or else with the side that the
    landmarks show, so it works across markups. Faces with a yaw of 0 are left out.

    ``decision_accuracy`` is how often the candidate closer to the labels was chosen, ties included.
    It needs both ``candidates``, in the labels' markup.
    """

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        for sample in data_samples:
            face, decision = FaceRecord.from_sample(sample), sample["pred_instances"]
            if "side" not in decision or "use_mirrored" not in decision:
                raise ValueError(
                    "DecisionMetric needs predictions with side and use_mirrored, "
                    "such as those of a FlipArbiter"
                )
            scores = {
                "side_accuracy": _side_score(face, sample.get("yaw"), float(decision["side"][0])),
                "decision_accuracy": _decision_score(face, decision),
            }
            self.results.append((face, scores))

    def compute_metrics(
        self, results: list[tuple[FaceRecord, dict[str, float]]]
    ) -> dict[str, float]:
        faces, metrics = [face for face, _ in results], {}
        for name, indices in by_dataset(faces).items():
            for key, mask in parts_of(name, (faces[i].subset for i in indices)):
                for measure in ("side_accuracy", "decision_accuracy"):
                    scores = np.array([results[i][1][measure] for i in indices])
                    metrics[f"{key}/{measure}"] = mean_error(scores[mask])
        return {key: value for key, value in metrics.items() if not math.isnan(value)}


def _side_score(face: FaceRecord, yaw: float | None, side: float) -> float:
    turn = _turn(face) if yaw is None else yaw
    return float(turn * side > 0) if turn else math.nan


def _turn(face: FaceRecord) -> float:
    try:
        return facing(face.markup, face.truth)
    except ValueError:  # Nothing tells this markup's sides apart.
        return 0.0


def _decision_score(face: FaceRecord, decision: Mapping[str, Any]) -> float:
    if "candidates" not in decision:
        return math.nan
    candidates = np.asarray(decision["candidates"][0])
    labelled = ~np.isnan(face.truth[:, 0])
    if face.other_markup or not labelled.any():
        return math.nan
    distances = np.square(candidates - face.truth)[:, labelled].sum(axis=(1, 2))
    chosen = int(decision["use_mirrored"][0])
    return float(distances[chosen] <= distances[1 - chosen])
