"""One labelled set, read from its publisher's layout."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log
from mmpose.datasets.transforms import RandomFlip
from mmpose.registry import DATASETS

from mmdvln.datasets.cache import FaceCache
from mmdvln.datasets.draw import draw_info
from mmdvln.datasets.extremes import are_extreme
from mmdvln.datasets.hidden import guess_hidden
from mmdvln.datasets.metainfo import as_markup, plain_metainfo
from mmdvln.datasets.pseudo_labels import face_keys, read_pseudo_labels
from mmdvln.geometry import fit_box, tight_box
from mmdvln.labels import DataError, LabelledFace, read_faces
from mmdvln.labels.reading import list_problems
from mmdvln.labels.sets import usable_faces
from mmdvln.markups import Markup, MarkupSpec, get_markup
from mmdvln.markups.samples import markup_info
from mmdvln.markups.sides import facing
from mmdvln.workflows.teacher.deriving import DERIVED, derive


@DATASETS.register_module()
class FaceDataset(BaseDataset):
    """The faces that ``read_faces`` finds, each with its markup and a tight box.

    Args:
        data_root: The set's folder, or its label file.
        split: ``train``, ``val``, ``test`` or ``all``.
        name: What metrics call the set. The folder's name by default.
        about: What belongs in the folder, for the message when it is missing.
        subsets: Keep only these subsets.
        fraction: Keep only this share of the training photos, the same ones in every run.
        box_scale: The same as ``box_fit=(0, 0, box_scale)``.
        relabel: Another markup to read the labels as: of equal size, or derived from ``mesh478``.
        hidden: Whether unlabelled points are hidden by the head, as in MERL-RAV. They then train a
            low score and, weakly, a guessed position.
        pseudo_labels: A folder written by ``tools/teach.py``, whose labels train the other markups.
        cache_mb: The cap on decoded training images kept in memory.
        pipeline: The transforms.
        test_mode: Whether the set is for evaluation. Nothing is cached then.
        indices: As in MMEngine: the number of faces to keep, or which.
        box_fit: ``(x, y, side)``, a shift and scale of the boxes for a markup that does not outline
            the face. An exported model applies it too.
        near_side: Make a symmetric markup one-sided, as Menpo's profiles are. Keep these points of
            a face that looks left, and their twins otherwise. ``relabel`` is the new markup.
        extremes: Keep only this share of the faces for each rare look: ``shut_eyes``,
            ``wide_eyes``, ``open_mouth``, ``narrow_mouth``, ``raised_brows``, and a head that is
            ``turned``, ``raised`` or ``lowered``. A mapping gives shares for some looks alone.
        **reader: The arguments of ``read_faces``. ``markup`` may also be an MMPose ``metainfo``.
    """

    METAINFO = get_markup("ibug68").dataset_info()

    def __init__(
        self,
        data_root: str,
        split: str = "train",
        name: str | None = None,
        about: str = "",
        subsets: Sequence[str] | None = None,
        fraction: float = 1.0,
        box_scale: float = 1.0,
        relabel: MarkupSpec | None = None,
        hidden: bool = False,
        pseudo_labels: str | None = None,
        cache_mb: float = 2048,
        pipeline: Sequence[Any] = (),
        test_mode: bool = False,
        indices: int | Sequence[int] | None = None,
        box_fit: Sequence[float] | None = None,
        near_side: Sequence[int] | None = None,
        extremes: float | Mapping[str, float] | None = None,
        **reader: Any,
    ) -> None:
        if not Path(data_root).exists():
            raise DataError(f"{data_root} is missing. {about}".strip())
        self.name = name or Path(data_root).name
        if reader.get("markup") is not None:
            reader["markup"] = as_markup(reader["markup"])
        faces = read_faces(data_root, split, **reader)
        if reader.get("skip_broken"):  # It is worth opening each image, to skip those too.
            problems: list[str] = []
            faces = usable_faces(faces, problems)
            if problems:
                heading = f"{data_root}: skipped {len(problems)} broken face(s):"
                print_log(list_problems(heading, problems), "current", logging.WARNING)
        keys = face_keys([face.image for face in faces], data_root)
        chosen = _choose(faces, subsets, fraction if split == "train" else 1.0)
        if chosen and extremes is not None:
            rare = are_extreme(
                np.array([faces[i].points for i in chosen]), faces[0].markup, extremes
            )
            chosen = list(compress(chosen, rare))
        if not chosen:
            raise DataError(f"{data_root} has no {split} faces in the subsets {subsets}")
        self.markup = as_markup(relabel or faces[0].markup)
        if faces[0].markup.name == "mesh478" and self.markup.name in DERIVED:
            faces = [_derived(face, self.markup) for face in faces]
        if near_side is not None:
            faces = [_near_side(face, near_side, self.markup) for face in faces]
        if self.markup.num_points != faces[0].markup.num_points:
            raise DataError(f"{data_root} holds {faces[0].markup}, not {self.markup}")
        self.faces = [faces[i] for i in chosen]
        self.keys = [keys[i] for i in chosen]
        training = split == "train" and not test_mode

        self._boxes = np.array([tight_box(face.points) for face in self.faces])
        if len(flat := np.flatnonzero((self._boxes[:, :2] == self._boxes[:, 2:]).all(axis=1))):
            heading = f"{data_root} has faces whose labelled points all lie at one place:"
            raise DataError("\n  ".join([heading, *(self.faces[i].source for i in flat)]))
        if fit := combined_fit(box_scale, box_fit):
            self._boxes = np.array([fit_box(box, fit) for box in self._boxes], np.float32)
        self._guesses = self._pseudo_labels = self._cache = None
        if training and hidden and self.markup.flip:
            shapes = np.array([face.points for face in faces])
            self._guesses = guess_hidden(shapes, self.markup.flip)[chosen]
        if training and pseudo_labels:
            file = Path(pseudo_labels, f"{self.name}.npz")
            self._pseudo_labels = read_pseudo_labels(file, self.keys)
        if training and cache_mb:
            self._cache = FaceCache([face.image for face in self.faces], self._boxes, cache_mb)
        super().__init__(
            pipeline=list(pipeline), test_mode=test_mode, indices=indices, serialize_data=False
        )
        self._metainfo = plain_metainfo(self.markup)
        self.extra_labels = self._guesses is not None or self._pseudo_labels is not None
        check_flipping(self.pipeline, self.name, self.markup, self.extra_labels)
        print_log(f"{data_root} ({split}): {len(self)} faces in {self.markup}", "current")

    def load_data_list(self) -> list[dict[str, Any]]:
        return [{"id": index} for index in range(len(self.faces))]

    def get_data_info(self, idx: int) -> dict[str, Any]:
        index = self.data_list[idx]["id"]
        face = self.faces[index]
        labelled = np.isfinite(face.points[:, 0])
        points = face.points if self._guesses is None else self._guesses[index]
        info = {
            "id": index,
            "img_path": str(face.image),
            "dataset_name": self.name,
            "subset": face.subset,
            **markup_info(self.markup),
            "raw_ann_info": {"markup": self.markup, "subset": face.subset},
            "yaw": face.yaw,
            "bbox": self._boxes[index, None].copy(),
            "bbox_score": np.ones(1, np.float32),
            "keypoints": np.where(np.isnan(points), np.float32(0), points)[None],
            "keypoints_visible": labelled.astype(np.float32)[None],
            **draw_info(idx),
        }
        if face.depth is not None:
            info["depth"] = face.depth
        if (covered := labelled & ~face.visible).any():
            info["keypoints_covered"] = covered[None]
        if self._guesses is not None:
            info["keypoints_hidden"] = (~labelled & np.isfinite(points[:, 0]))[None]
        if self._pseudo_labels is not None:
            info["pseudo_table"], info["pseudo_labels"] = (
                self._pseudo_labels[0],
                self._pseudo_labels[1][index],
            )
        if self._cache is not None:
            info["face_cache"] = self._cache
        return info


def combined_fit(scale: float, fit: Sequence[float] | None) -> list[float] | None:
    """The one box fit that a scale and then a fit amount to; ``None`` if boxes stay as they are."""
    return [scale * value for value in fit or (0, 0, 1)] if fit or scale != 1 else None


def check_flipping(pipeline: Any, name: str, markup: Markup, extra_labels: bool = False) -> None:
    """Refuse MMPose's ``RandomFlip`` for a set that has labels which it would leave unmirrored."""
    flips = any(isinstance(step, RandomFlip) for step in pipeline.transforms)
    if flips and (markup.flip is None or extra_labels):
        cause = (
            "has pseudo-labels or hidden points" if markup.flip else f"has no flip map for {markup}"
        )
        raise ValueError(
            f'RandomFlip cannot mirror {name}, which {cause}. Use dict(type="RandomMirror").'
        )


def _derived(face: LabelledFace, markup: Markup) -> LabelledFace:
    points, visible = derive(face.points, markup.name), np.ones(markup.num_points, bool)
    return replace(face, points=points, visible=visible, markup=markup, scores=None, depth=None)


def _near_side(face: LabelledFace, kept: Sequence[int], markup: Markup) -> LabelledFace:
    flip = face.markup.flip
    if flip is None or len(kept) != markup.num_points or not set(kept) <= set(flip):
        raise ValueError(
            f"near_side lists points of {face.markup}, which needs a flip map, and relabel must "
            f"be a markup of those {len(kept)}"
        )
    indices = list(kept) if facing(face.markup, face.points) < 0 else [flip[i] for i in kept]
    points, visible = face.points[indices], face.visible[indices]
    return replace(face, points=points, visible=visible, markup=markup, scores=None, depth=None)


def _choose(
    faces: Sequence[LabelledFace], subsets: Sequence[str] | None, fraction: float
) -> list[int]:
    if not 0 < fraction <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1; got {fraction}")
    groups = sorted({face.group for face in faces})
    kept = set(np.random.default_rng(0).permutation(groups)[: round(fraction * len(groups))])
    return [
        index
        for index, face in enumerate(faces)
        if face.group in kept and (subsets is None or face.subset in subsets)
    ]
