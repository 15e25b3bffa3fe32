"""Several sets as one, each keeping its own markup."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mmpose.datasets import CombinedDataset
from mmpose.registry import DATASETS

from mmdvln.datasets.face_dataset import FaceDataset, draw_info, plain_metainfo
from mmdvln.geometry import tight_box
from mmdvln.markups import Markup, get_markup

_HOST_MARKUPS = {"300w": "ibug68", "wflw": "wflw98", "lapa": "lapa106"}


@DATASETS.register_module()
class MixedDataset(CombinedDataset):
    """A ``CombinedDataset`` that needs no common markup, since every sample carries its own.

    Args:
        datasets: Configs of ``FaceDataset`` (the default type) or of MMPose's own classes. The
            latter take a ``markup`` key, which 300-W, WFLW and LaPa do not need, and their boxes
            are replaced by tight ones.
        pipeline: The transforms.
        test_mode: Whether the sets are for evaluation.
        **shared: Defaults for every ``FaceDataset``, such as ``split``.
    """

    METAINFO = FaceDataset.METAINFO

    def __init__(
        self,
        datasets: Sequence[Mapping[str, Any]],
        pipeline: Sequence[Any] = (),
        test_mode: bool = False,
        **shared: Any,
    ) -> None:
        if not datasets:
            raise ValueError("MixedDataset needs at least one dataset")
        configs = [{"type": "FaceDataset", "test_mode": test_mode, **cfg} for cfg in datasets]
        configs = [{**shared, **cfg} if cfg["type"] == "FaceDataset" else cfg for cfg in configs]
        named = [
            None if cfg["type"] == "FaceDataset" else cfg.pop("markup", None) for cfg in configs
        ]
        super().__init__(self.METAINFO, configs, pipeline=list(pipeline), test_mode=test_mode)
        self.markups = [_markup_of(*pair) for pair in zip(self.datasets, named, strict=True)]
        self._metainfo = plain_metainfo(self.markups[0])

    def get_data_info(self, idx: int) -> dict[str, Any]:
        part, index = self._get_subset_index(int(idx))
        info = self.datasets[part][index]
        if "markup" not in info:
            info = {k: v for k, v in info.items() if k not in ("bbox_center", "bbox_scale")}
            info["markup"] = self.markups[part]
            info["bbox"] = tight_box(info["keypoints"][info["keypoints_visible"] > 0])[None]
        info.update(draw_info(idx))
        return info


def _markup_of(dataset: Any, named: str | None) -> Markup:
    if isinstance(dataset, FaceDataset):
        return dataset.markup
    name, points = dataset.metainfo["dataset_name"], dataset.metainfo["num_keypoints"]
    if named is None and name not in _HOST_MARKUPS:
        raise ValueError(f"Say which markup {type(dataset).__name__} has, with markup=...")
    markup = get_markup(named or _HOST_MARKUPS[name])
    if markup.num_points != points:
        raise ValueError(f"{type(dataset).__name__} has {points} points, which is not {markup}")
    return markup
