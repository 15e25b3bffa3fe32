"""Have a trained DA-Net label every training face in every markup, for a smaller one to learn."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.logging import print_log
from mmpose.apis import init_model
from mmpose.registry import DATASETS, TRANSFORMS
from torch.utils.data import DataLoader, Dataset

from mmdvln.datasets import CropFace, FaceDataset
from mmdvln.datasets.pseudo_labels import MarkupTable, read_pseudo_labels, write_pseudo_labels
from mmdvln.engine.inheriting import TEACHER_FILE, read_teacher
from mmdvln.engine.launch import check_data
from mmdvln.engine.work_folder import own_checkpoint
from mmdvln.files.writing import write_whole
from mmdvln.geometry import crop, crop_matrix, width_height
from mmdvln.media import read_image
from mmdvln.models import DANet
from mmdvln.models.provenance import provenance_of
from mmdvln.models.stored import find_checkpoint, only_data
from mmdvln.settings.tree import nodes

_VIEWS = ((0.0, 1.0), (-8.0, 1.05), (8.0, 0.96))  # roll in degrees, and zoom; each mirrored too
_BATCH = 8
_APART = 1.5  # How many tolerances apart two teachers may be, and still be averaged.


def teach(
    config: Config,
    checkpoint: str | None,
    out: Path,
    tolerance: float = 0.012,
    *,
    student: Config | None = None,
    views: int = 6,
    other: Path | None = None,
) -> None:
    """Write ``<set>.npz`` under ``out`` for each of the teacher's training sets.

    Profile markups are left out, as most faces are not profiles. Where a face's own markup has
    pupils, they stand in for the teacher's; beside a set with irises, no face gets the teacher's.

    Args:
        tolerance: A markup is left out for a face whose views lie further than this from their
            mean, on average and over the box's diagonal.
        student: A config whose training sets to label instead.
        views: How many views of a face a label is the mean of: 2, 4 or 6.
        other: Another teacher's labels for the same faces, to average with in the markups that
            it has. Where the two are far apart, as in a pose that it never saw, this one's stand.
    """
    if views not in range(2, 2 * len(_VIEWS) + 1, 2):
        raise ValueError(f"views is 2, 4 or 6; got {views}")
    if not tolerance > 0:
        raise ValueError(f"tolerance must be above 0; got {tolerance}")
    check_data(student or config, "train_dataloader")
    checkpoint = find_checkpoint(checkpoint or own_checkpoint(config))
    with only_data(checkpoint) as content:
        provenance = replace(provenance_of(content), trained_on="")
        model = init_model(copy.deepcopy(config), checkpoint, device=get_device())
    model.train_cfg = config.model.get("train_cfg") or {}  # MMPose drops it, and it asks for bf16.
    table = MarkupTable(tuple(m for m in model.head.table.markups if m.flip and not m.profile))
    if not table.markups:
        raise ValueError("The teacher has no markup of whole faces with a flip map")
    tested = TRANSFORMS.build(next(nodes(config.test_dataloader, "CropFace")))
    bare = {"cache_mb": 0, "pseudo_labels": None, "pipeline": ()}
    parts = DATASETS.build({**(student or config).train_dataloader.dataset, **bare}).datasets
    gaze_known = any("left_iris" in part.markup.parts for part in parts)
    # Labels that are averaged in, or that stay in the folder, keep their own teacher's terms.
    staying = {path.stem for path in out.glob("*.npz")} - {part.name for part in parts}
    for folder in filter(None, [other, out if staying else None]):
        provenance = provenance.derived_from(read_teacher(folder))
    write_whole(out / TEACHER_FILE, provenance.to_json().encode())
    for part in parts:
        earlier = _read_other(other / f"{part.name}.npz", part, table) if other else None
        faces = _Views(part, tested, _VIEWS[: views // 2])
        loader = DataLoader(faces, _BATCH, num_workers=config.train_dataloader.num_workers)
        labels = np.concatenate([_label(model, table, tolerance, *batch) for batch in loader])
        if earlier:
            _average(labels, table, *earlier, _APART * tolerance * _diagonals(part))
        _take_pupils(labels, table, part, gaze_known)
        write_pseudo_labels(out / f"{part.name}.npz", part.keys, table, labels)
        doubted = {name: np.isnan(labels[:, rows.start, 0]) for name, rows in table.rows.items()}
        shares = ", ".join(f"{name} {mask.mean():.1%}" for name, mask in doubted.items())
        print_log(f"Labelled {len(labels)} faces of {part.name}. Left out: {shares}", "current")


def _read_other(
    path: Path, part: FaceDataset, table: MarkupTable
) -> tuple[np.ndarray, MarkupTable]:
    theirs, labels = read_pseudo_labels(path, part.keys)
    if not _sizes(theirs) <= _sizes(table):
        raise ValueError(f"{path} has {list(theirs.rows)}, and this teacher {list(table.rows)}")
    return labels, theirs


def _sizes(table: MarkupTable) -> set[tuple[str, int]]:
    return {(markup.name, markup.num_points) for markup in table.markups}


def _diagonals(part: FaceDataset) -> np.ndarray:
    boxes = np.array([part.get_data_info(index)["bbox"][0] for index in range(len(part))])
    return np.linalg.norm(boxes[:, 2:] - boxes[:, :2], axis=1)


def _average(
    labels: np.ndarray,
    table: MarkupTable,
    others: np.ndarray,
    theirs: MarkupTable,
    furthest: np.ndarray,
) -> None:
    """Move each face's labels half way to the others, unless those are further than its limit."""
    for name, rows in theirs.rows.items():
        step = others[:, rows] - labels[:, table.rows[name]]
        near = np.nan_to_num(np.linalg.norm(step, axis=2)).mean(axis=1) <= furthest
        labels[near, table.rows[name]] += step[near] / 2


def _take_pupils(labels: np.ndarray, table: MarkupTable, part: FaceDataset, only: bool) -> None:
    """A teacher that saw few faces look aside leaves the pupils in the middle of the eye.

    Args:
        only: Whether faces without pupils of their own get none.
    """
    for name in ("left_pupil", "right_pupil"):
        rows = [table.rows[m.name].start + i for m in table.markups for i in m.parts.get(name, ())]
        if own := list(part.markup.parts.get(name, ())):
            pupils = np.array([[face.points[own].mean(axis=0)] for face in part.faces])
            taught = labels[:, rows]
            labels[:, rows] = np.where(np.isfinite(taught + pupils), pupils, taught)
        elif only:
            labels[:, rows] = np.nan


class _Views(Dataset):
    def __init__(
        self, faces: FaceDataset, tested: CropFace, views: Sequence[tuple[float, float]]
    ) -> None:
        self.faces, self.views = faces, views
        self.size, self.padding, self.grey = tested.size, tested.padding, tested.grey

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray, float]:
        info = self.faces.get_data_info(index)
        image, box = read_image(info["img_path"]), info["bbox"][0]
        matrices = [
            crop_matrix(box, self.size, self.padding * zoom, roll) for roll, zoom in self.views
        ]
        crops = [crop(image, matrix, self.size) for matrix in matrices]
        if self.grey:
            crops = [cv2.cvtColor(one, cv2.COLOR_BGR2GRAY)[..., None] for one in crops]
        return np.array(crops), np.array(matrices), float(np.hypot(*(box[2:] - box[:2])))


@torch.no_grad()
def _label(
    model: DANet,
    table: MarkupTable,
    tolerance: float,
    crops: torch.Tensor,
    matrices: torch.Tensor,
    diagonals: torch.Tensor,
) -> np.ndarray:
    batch = {"inputs": crops.flatten(0, 1).permute(0, 3, 1, 2), "data_samples": []}
    inputs, rows = model.data_preprocessor(batch)["inputs"], model.head.rows(*table.markups)
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    with model.mixed_precision(inputs.device):
        feats = model.extract_feat(inputs), model.extract_feat(inputs.flip(3))
    plain, mirrored = ([levels[-1].float()] for levels in feats)
    found = [model.head(plain, rows)[0], model.head.read_mirrored(mirrored, rows)[0]]
    size = torch.tensor(width_height(model.input_size))
    in_crops = torch.stack(found).cpu().double().unflatten(1, crops.shape[:2]) * size
    views = in_crops @ matrices[..., :2].mT + matrices[:, :, None, :, 2]
    mean = views.mean((0, 2))
    spread = (views - mean[:, None]).norm(dim=4).mean((0, 2)) / diagonals[:, None]
    for span in table.rows.values():
        mean[spread[:, span].mean(1) > tolerance, span] = torch.nan
    return mean.numpy()
