"""Several sets of faces as one, boxed alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mmpose.registry import DATASETS

from mmdvln.datasets.face_dataset import FaceDataset
from mmdvln.datasets.multi_markup_dataset import MultiMarkupDataset
from mmdvln.geometry import tight_box
from mmdvln.markups.samples import labelled_points


@DATASETS.register_module()
class MixedDataset(MultiMarkupDataset):
    """A ``MultiMarkupDataset`` in which every box is made tight around its landmarks.

    Args:
        datasets: Configs of ``FaceDataset`` (the default type) or of MMPose's own classes.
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
        configs = [{"type": "FaceDataset", "test_mode": test_mode, **cfg} for cfg in datasets]
        configs = [{**shared, **cfg} if cfg["type"] == "FaceDataset" else cfg for cfg in configs]
        super().__init__(configs, pipeline, test_mode=test_mode)

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        if not isinstance(self.datasets[self._get_subset_index(int(idx))[0]], FaceDataset):
            info = {k: v for k, v in info.items() if k not in ("bbox_center", "bbox_scale")}
            info["bbox"] = tight_box(labelled_points(info))[None]
        return info
