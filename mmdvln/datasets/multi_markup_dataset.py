"""MMPose's ``CombinedDataset``, for sets whose points are defined differently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmpose.datasets import CombinedDataset
from mmpose.registry import DATASETS

from mmdvln.datasets.draw import draw_info
from mmdvln.datasets.face_dataset import FaceDataset, check_flipping
from mmdvln.datasets.metainfo import as_markup, plain_metainfo, without_arrays
from mmdvln.markups import Markup
from mmdvln.markups.samples import markup_info


@DATASETS.register_module()
class MultiMarkupDataset(CombinedDataset):
    """A ``CombinedDataset`` whose samples keep their own set's markup, flip map and weights.

    Args:
        datasets: Configs of any datasets. Each may have a ``name``, for metrics and shares, a
            ``share`` of each batch, and a ``markup``, where its metainfo does not say enough.
        pipeline: The transforms.
        metainfo: What checkpoints and the visualizer get. The first set's by default.
        **kwargs: As for ``CombinedDataset``.

    Attributes:
        names: Each set's name. Unnamed sets that would share one are told apart by their files.
        markups: Each set's markup.
        shares: Each set's ``share``, which ``MultiDatasetSampler`` starts from; 1 by default.
    """

    METAINFO = FaceDataset.METAINFO
    _metainfo: dict[str, Any]

    def __init__(
        self,
        datasets: Sequence[Mapping[str, Any]],
        pipeline: Sequence[Any] = (),
        metainfo: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not datasets:
            raise ValueError(f"{type(self).__name__} needs at least one dataset")
        configs = [_for_its_class(config) for config in datasets]
        super().__init__(metainfo or self.METAINFO, configs, pipeline=list(pipeline), **kwargs)
        self.markups = [_markup_of(*pair) for pair in zip(self.datasets, datasets, strict=True)]
        self.names = _names(self.datasets, datasets, self.markups)
        self.shares = [config.get("share", 1) for config in datasets]
        for dataset, name, markup in zip(self.datasets, self.names, self.markups, strict=True):
            check_flipping(self.pipeline, name, markup, getattr(dataset, "extra_labels", False))
        if metainfo is None:
            own = datasets[0].get("markup") is None
            self._metainfo = self.datasets[0].metainfo if own else plain_metainfo(self.markups[0])
        self._metainfo = without_arrays(self._metainfo)

    def get_data_info(self, idx: int) -> dict[str, Any]:
        part, index = self._get_subset_index(int(idx))
        info, markup = self.datasets[part][index], self.markups[part]
        info.pop("dataset", None)
        info.update(markup_info(markup), dataset_name=self.names[part])
        info["raw_ann_info"] = {**info.get("raw_ann_info", {}), "markup": markup}
        info.update(draw_info(idx))
        return info


def _for_its_class(config: Mapping[str, Any]) -> dict[str, Any]:
    ours = ("share",) if config["type"] == "FaceDataset" else ("share", "name", "markup")
    return {key: value for key, value in config.items() if key not in ours}


def _markup_of(dataset: Any, config: Mapping[str, Any]) -> Markup:
    if isinstance(dataset, FaceDataset):
        return dataset.markup
    markup = as_markup(config.get("markup") or dataset.metainfo)
    # A set's own pipeline may convert its points.
    points = dataset[0]["keypoints"].shape[1] if len(dataset) else markup.num_points
    if markup.num_points != points:
        raise ValueError(
            f"{type(dataset).__name__} has {points} points, which is not {markup}. "
            "Say which markup it has, with markup=..."
        )
    return markup


def _names(
    datasets: Sequence[Any], configs: Sequence[Mapping[str, Any]], markups: Sequence[Markup]
) -> list[str]:
    """Metrics tell sets of different markups apart already, and a given name is never changed."""
    names = [
        config.get("name") or getattr(dataset, "name", None) or dataset.metainfo["dataset_name"]
        for dataset, config in zip(datasets, configs, strict=True)
    ]
    keys = list(zip(names, markups, strict=True))
    for key in [key for key, count in Counter(keys).items() if count > 1]:
        alike = [i for i, other in enumerate(keys) if other == key and not configs[i].get("name")]
        choices = zip(*(_marks(configs[i], i) for i in alike), strict=True)
        marks = next((marks for marks in choices if len(set(marks)) == len(alike)), ())
        for index, mark in zip(alike, marks, strict=True):
            names[index] += f"_{mark}" if mark else ""
    return names


def _marks(config: Mapping[str, Any], position: int) -> tuple[str, ...]:
    """What may tell a set from another of its name, the most telling first."""
    file, root = Path(config.get("ann_file") or ""), Path(config.get("data_root") or "")
    subsets = "_".join(config.get("subsets") or ())
    return file.stem, subsets, file.parent.name, root.name, root.parent.name, str(position + 1)
