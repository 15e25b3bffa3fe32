"""The markups of a model that is to be exported, and which of them are not of faces."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mmengine.config import Config

from mmdvln.datasets.metainfo import _HOST_FILES, as_markup, found_in
from mmdvln.markups import Markup
from mmdvln.markups.samples import markup_name
from mmdvln.settings.tree import LOADERS, dataset_of, is_ours, parts_of, stated_markups

_HOST_FACES = ("300vw", "300w", "300wlp", "aflw", "coco_wholebody_face", "cofw", "lapa", "wflw")
_READER_KEYS = ("layout", "ann_file", "images", "profile", "skip_broken")


def plain_head_markup(config: Config, model: Any, count: int) -> Markup:
    """The markup of a head that has only a number of points: its checkpoint's, or its data's."""
    for markup in _candidates(config, model):
        if markup is not None and markup.num_points == count:
            return markup
    raise ValueError(
        f"{config.filename}: its head has {count} points, and neither the checkpoint nor a dataset "
        "says what they are. Give the training set its metainfo."
    )


def set_markup(part: dict[str, Any]) -> Markup | None:
    """The markup of one of our sets; ``None`` if it is not stated and its folder is missing."""
    if stated := part.get("relabel") or part.get("markup"):
        return as_markup(stated)
    reader = {key: part[key] for key in _READER_KEYS if key in part}
    return found_in({"found_in": part["data_root"], "split": "all", **reader})


def not_faces(markups: Sequence[Markup]) -> tuple[str, ...]:
    """Those that are one of MMPose's own for a body, a hand, an animal or clothing."""
    named, found = {markup.name: markup for markup in markups}, []
    for path in sorted(_HOST_FILES.glob("*.py")):
        name = re.search(r"dataset_name=['\"](.*?)['\"]", path.read_text("utf-8"))
        markup = named.get(markup_name(name[1])) if name and path.stem not in _HOST_FACES else None
        # A face's metainfo is often an edited copy of COCO's, with the name left as it was.
        if markup is not None and markup == as_markup(path.stem):
            found.append(markup.name)
    return tuple(dict.fromkeys(found))


def _candidates(config: Config, model: Any) -> Iterator[Markup | None]:
    stored = getattr(model, "dataset_meta", None)
    if isinstance(stored, dict) and {"dataset_name", "flip_indices"} <= set(stored):
        yield as_markup(stored)
    for dataset in (dataset_of(config, loader) for loader in LOADERS):
        yield from map(as_markup, stated_markups(dataset))
        yield from (set_markup({**dataset, **part}) for part in parts_of(dataset) if is_ours(part))
