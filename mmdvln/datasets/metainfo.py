"""Markups from MMPose's ``metainfo``, and back."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mmpose
import numpy as np
from mmpose.datasets.datasets.utils import parse_pose_metainfo

from mmdvln.labels import read_faces
from mmdvln.markups import Markup, MarkupSpec, get_markup, markup_names
from mmdvln.markups.samples import from_metainfo

_HOST_FILES = Path(mmpose.__file__).parent / ".mim/configs/_base_/datasets"


def as_markup(spec: MarkupSpec) -> Markup:
    """Whatever ``get_markup`` takes, or a ``metainfo``.

    That is a ``dataset_info``, as written or parsed, ``dict(from_file=...)``, the path of such a
    ``.py`` file, or the name of one of MMPose's own, such as ``coco``.
    """
    if isinstance(spec, str | Path) and str(spec) not in markup_names():
        if Path(spec).suffix == ".py":
            spec = {"from_file": str(spec)}
        elif (_HOST_FILES / f"{spec}.py").is_file():
            spec = {"from_file": str(_HOST_FILES / f"{spec}.py")}
    if not (isinstance(spec, Mapping) and {"from_file", "dataset_name"} & set(spec)):
        return get_markup(spec)
    return from_metainfo(spec if "flip_indices" in spec else parse_pose_metainfo(dict(spec)))


def awaits_data(spec: MarkupSpec) -> bool:
    """Whether a markup is given as ``dict(found_in=folder)``."""
    return isinstance(spec, Mapping) and "found_in" in spec


def found_in(spec: Any) -> Markup | None:
    """The markup of the set that such a dict names; ``None`` if its folder is absent."""
    options = dict(spec)
    root = options.pop("found_in")
    return read_faces(root, **options)[0].markup if Path(root).exists() else None


def resolve(spec: MarkupSpec) -> Markup | None:
    """One entry of a head's ``markups``; ``None`` if it is to be found in an absent folder."""
    return found_in(spec) if awaits_data(spec) else as_markup(spec)


def plain_metainfo(markup: Markup) -> dict[str, Any]:
    """MMPose's metainfo without arrays: it goes into checkpoints, which must load as plain data."""
    return without_arrays(parse_pose_metainfo(markup.dataset_info()))


def without_arrays(metainfo: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in metainfo.items()}
