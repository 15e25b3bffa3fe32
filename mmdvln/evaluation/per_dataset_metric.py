"""One of MMPose's metrics, once for each dataset of a mixed loader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmpose.registry import METRICS

from mmdvln.datasets.metainfo import plain_metainfo
from mmdvln.markups import Markup
from mmdvln.markups.samples import sample_markup


@METRICS.register_module()
class PerDatasetMetric(BaseMetric):
    """Report an MMPose metric as ``<dataset>/<measure>``, and its mean as ``mean/<measure>``.

    Note:
        Unlike MMPose's ``MultiDatasetEvaluator``, it keeps two datasets of one class apart.

    Args:
        metric: The config of ``NME``, ``PCKAccuracy``, ``AUC`` or ``EPE``. ``NME`` divides by the
            distance of a markup's ``eye_corners``, unless it is given other points.
        collect_device: As in MMEngine.
        prefix: As in MMEngine.
    """

    default_prefix = ""

    def __init__(
        self, metric: Mapping[str, Any], collect_device: str = "cpu", prefix: str | None = None
    ) -> None:
        super().__init__(collect_device, prefix)
        self._config = metric
        self._metrics: dict[Markup, BaseMetric] = {}

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        for sample in data_samples:
            markup = sample_markup(sample)
            if other := sample.get("other_markup"):
                raise ValueError(
                    f"{sample['dataset_name']} is in {markup}, and the model predicts {other}"
                )
            metric = self._metric(markup)
            metric.process(data_batch, [sample])
            self.results.append((sample["dataset_name"], markup, metric.results.pop()))

    def compute_metrics(self, results: list[tuple[str, Markup, Any]]) -> dict[str, float]:
        groups, figures, measures = defaultdict(list), {}, defaultdict(list)
        for name, markup, result in results:
            groups[name, markup].append(result)
        names = [name for name, _ in groups]
        for (name, markup), group in groups.items():
            row = name if names.count(name) == 1 else f"{name}_{markup.name}"
            for measure, value in self._metric(markup).compute_metrics(group).items():
                figures[f"{row}/{measure}"] = float(value)
                measures[f"mean/{measure}"].append(float(value))
        return figures | {key: sum(values) / len(values) for key, values in measures.items()}

    def _metric(self, markup: Markup) -> BaseMetric:
        if markup not in self._metrics:
            metric = self._metrics[markup] = METRICS.build(dict(self._config))
            metric.dataset_meta = plain_metainfo(markup)
            if getattr(metric, "keypoint_indices", ()) is None:
                metric.keypoint_indices = markup.eye_corners
        return self._metrics[markup]
