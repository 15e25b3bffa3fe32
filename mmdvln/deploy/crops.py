"""The crops that an export is calibrated and checked on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from mmengine.config import Config
from mmpose.registry import DATASETS

from mmdvln.deploy.describe import STANDARDIZE, find_step
from mmdvln.geometry import Size, tight_box, width_height
from mmdvln.markups.samples import carried_markup, labelled_points
from mmdvln.models.heads.markup_head import labels_markup
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.settings.tree import dataset_of, is_ours


class Crop(NamedTuple):
    """A labelled face, cut as the runtime cuts it.

    Attributes:
        image: 8-bit BGR, of the model's input size.
        markup: The name of its labels' markup.
        points: ``(K, 2)`` in the crop's pixels; NaN where a point is hidden or unlabelled.
        diagonal: Its box's diagonal, in the crop's pixels.
    """

    image: np.ndarray
    markup: str
    points: np.ndarray
    diagonal: float

    def errors(self, found: np.ndarray) -> np.ndarray:
        """``(K,)``: each point's distance from its label over the diagonal, or NaN."""
        return np.linalg.norm(found - self.points, axis=1) / self.diagonal


def missing_sets(config: Config, loader: str) -> list[str]:
    """The folders or label files that a loader names and that are not there."""
    return list(filter(None, map(_absent, _sets(config, loader))))


def validation_crops(config: Config, info: ModelInfo, most: int) -> list[Crop]:
    """Up to ``most`` faces, evenly spread, from each validation set that is there."""
    return _read(config, _sets(config, "val_dataloader"), info, most)


def training_crops(config: Config, info: ModelInfo, most: int) -> list[Crop]:
    """Up to ``most`` training faces from each set that the model trains or is validated on.

    A CD-Net trains on profiles alone, while its trunk must serve every face that DA-Net learned.
    """
    sets = _sets(config, "train_dataloader")
    roots = {_part(dataset).get("data_root") for dataset in sets}
    for dataset in _sets(config, "val_dataloader"):
        part = _part(dataset)
        if part.get("type", "FaceDataset") == "FaceDataset" and part["data_root"] not in roots:
            part["split"] = "train"
            sets.append(dataset)
    return _read(config, sets, info, most)


def random_images(size: Size, count: int) -> list[np.ndarray]:
    """Seeded blotches of colour, which stand in where there are no faces."""
    coarse = np.random.default_rng(0).integers(0, 256, (count, 12, 12, 3), np.uint8)
    return [
        cv2.resize(image, width_height(size), interpolation=cv2.INTER_CUBIC) for image in coarse
    ]


def as_inputs(model: Any, info: ModelInfo, images: Sequence[np.ndarray]) -> torch.Tensor:
    """BGR crops as one batch, normalised by the model's own preprocessor."""
    if info.colour == "grey":
        images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None] for image in images]
    planes = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    return model.data_preprocessor({"inputs": planes, "data_samples": []})["inputs"].contiguous()


def _read(config: Config, sets: Sequence[dict], info: ModelInfo, most: int) -> list[Crop]:
    """Faces go through the test pipeline as they are, and so through any decision.

    Only a model that knows one side and has no decision gets them turned to that side.
    """
    steps = dataset_of(config, "test_dataloader")["pipeline"]
    pipeline = [step for step in steps if step["type"] not in (STANDARDIZE, "JitterBox")]
    if info.standardized and info.decision is None:
        turn = find_step(config, "train_dataloader", STANDARDIZE) or {}
        pipeline.insert(1, {**turn, "markups": list(info.standardized)})
    crops = []
    for options in filterfalse(_absent, sets):
        # In test mode a set reads no teacher's labels and keeps no cache.
        options.pop("bbox_file", None)  # A detector's boxes come without labels.
        dataset = DATASETS.build({**options, "pipeline": pipeline, "test_mode": True})
        for index in np.linspace(0, len(dataset) - 1, min(most, len(dataset))).astype(int):
            crops.append(_unpack(dataset[int(index)], info))
    return [crop for crop in crops if crop.diagonal > 0]  # A body may have a single point.


def _sets(config: Config, loader: str) -> list[dict]:
    """A copy of the loader's dataset config for each of its sets, holding that set alone."""
    if not config.get(loader):
        return []
    whole = {k: v for k, v in dataset_of(config, loader).items() if k != "sample_ratio_factor"}
    if "datasets" not in whole:
        return [dict(whole)]
    return [{**whole, "datasets": [dict(part)]} for part in whole["datasets"]]


def _part(dataset: dict) -> dict:
    return dataset.get("datasets", [dataset])[0]


def _absent(dataset: dict) -> str | None:
    """The path that a set lacks, if any."""
    part = _part(dataset)
    root = str(part.get("data_root") or "")
    labels = "" if is_ours(part) else os.path.join(root, part.get("ann_file") or "")
    return next((path for path in (root, labels) if path and not os.path.exists(path)), None)


def _unpack(item: dict, info: ModelInfo) -> Crop:
    sample, cropper = item["data_samples"], Cropper(info)
    offsets = labelled_points(sample.gt_instances) - sample.input_center
    points = (offsets / sample.input_scale + 0.5) * cropper.span
    x0, y0, x1, y1 = tight_box(points)
    markup = labels_markup(sample, info.markups) or carried_markup(sample)
    return Crop(
        item["inputs"].expand(3, -1, -1).permute(1, 2, 0).contiguous().numpy(),
        markup.name if markup else "",
        points,
        sample.face_size * max(cropper.size)
        if "face_size" in sample
        else float(np.hypot(x1 - x0, y1 - y0)),
    )
