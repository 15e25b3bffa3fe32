"""Landmark errors for each dataset and subset of a mixed loader."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmpose.registry import METRICS

from mmdvln.media import write_image
from mmdvln.scoring import summary
from mmdvln.scoring.errors_file import write_errors
from mmdvln.scoring.measures import NORMS, mean_error
from mmdvln.scoring.records import FaceRecord, by_dataset
from mmdvln.scoring.sheet import choose_faces, draw_sheet

_BRIEF = ("inter_pupil", "box_diagonal", summary.BASELINE)


@METRICS.register_module()
class LandmarkMetric(BaseMetric):
    """NME, AUC and failure rate, as fractions, under ``<dataset>[/<subset>]/<measure>``.

    A measure that applies to no face, such as ``inter_pupil`` on profiles, has no key.
    ``mean/box_diagonal`` is the mean over the datasets.

    Args:
        out_file: Write every face's errors and the full summary to this JSON file.
        picture: Draw predictions on a sheet of faces in this image file.
        picture_faces: How many faces, shared between the datasets.
        worst: Show each dataset's worst faces, in place of an even sample of it.
        brief: Return only each whole dataset's ``inter_pupil``, ``box_diagonal`` and
            ``mean_shape_box_diagonal``, and the mean, and log no table.
        thresholds: ``(norm, threshold)`` pairs for AUC and failure rate. A dataset takes the first
            whose norm all of its faces have, or else the last.
        collect_device: As in MMEngine.
        prefix: As in MMEngine.
    """

    default_prefix = ""

    def __init__(
        self,
        out_file: str | None = None,
        picture: str | None = None,
        picture_faces: int = 24,
        worst: bool = False,
        brief: bool = False,
        thresholds: Sequence[tuple[str, float]] = summary.THRESHOLDS,
        collect_device: str = "cpu",
        prefix: str | None = None,
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)
        if not thresholds or any(n not in NORMS or not t > 0 for n, t in thresholds):
            raise ValueError(
                f"thresholds are pairs of a norm ({', '.join(NORMS)}) and a positive number; "
                f"got {thresholds!r}"
            )
        if picture_faces < 1:
            raise ValueError(f"picture_faces must be at least 1, not {picture_faces}")
        self.out_file, self.brief, self.thresholds = out_file, brief, thresholds
        self.picture, self.picture_faces, self.worst = picture, picture_faces, worst

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        # Faces that will be skipped are kept too: ranks are merged by position.
        self.results.extend(FaceRecord.from_sample(sample) for sample in data_samples)

    def compute_metrics(self, results: list[FaceRecord]) -> dict[str, float]:
        faces = _comparable(results)
        if not faces:
            return {}
        groups = {name: [faces[i] for i in some] for name, some in by_dataset(faces).items()}
        datasets = {name: summary.measure(group) for name, group in groups.items()}
        metrics: dict[str, float] = {}
        for name, dataset in datasets.items():
            metrics.update(summary.summarize(name, dataset, self.thresholds))
        means = [mean_error(dataset.errors["box_diagonal"]) for dataset in datasets.values()]
        metrics["mean/box_diagonal"] = mean_error(means)

        if self.out_file:
            write_errors(self.out_file, datasets, metrics)
            print_log(f"Wrote each face's errors to {self.out_file}", "current")
        if self.picture:
            scored = [(groups[name], d.errors["box_diagonal"]) for name, d in datasets.items()]
            chosen = choose_faces(scored, self.picture_faces, self.worst)
            write_image(self.picture, draw_sheet(chosen))
            print_log(f"Drew {len(chosen)} predictions in {self.picture}", "current")
        if self.brief:
            kept = {f"{name}/{measure}" for name in (*datasets, "mean") for measure in _BRIEF}
            return {key: value for key, value in metrics.items() if key in kept}
        table = summary.table(datasets, metrics, self.thresholds)
        print_log(f"Landmark errors, in percent:\n{table}", "current")
        return metrics


def _comparable(faces: Sequence[FaceRecord]) -> list[FaceRecord]:
    """Leave out the faces that were predicted in another markup, and say so."""
    skipped = Counter((f.dataset, f.markup, f.other_markup) for f in faces if f.other_markup)
    for (name, markup, other), count in skipped.items():
        print_log(
            f"No landmark errors for {count} faces of {name}: the model predicts {other}, "
            f"and {markup.name} has {markup.num_points} points of its own. If the labels "
            "follow the model's markup, give the set that markup",
            "current",
            logging.WARNING,
        )
    return [face for face in faces if not face.other_markup]
