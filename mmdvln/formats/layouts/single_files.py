"""COCO-style keypoint JSON, as MMPose's face datasets use it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln.formats.files import MAX_LIST_BYTES, decode, read_bytes
from mmdvln.formats.layouts.base import (
    DataError,
    Entry,
    ImageFinder,
    Layout,
    Request,
    broken,
    holds,
    inside,
    under,
    walk,
)
from mmdvln.formats.pts import Pts, make_pts
from mmdvln.formats.split import photo_group


def _read(path: Path) -> tuple[dict[Any, str], list[Any]]:
    """Return the file name of each image id, and the annotations."""
    try:
        data = json.loads(decode(read_bytes(path, MAX_LIST_BYTES)))
        names = {image["id"]: image["file_name"].replace("\\", "/") for image in data["images"]}
        return names, list(data["annotations"])
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"{path}: COCO JSON needs a list of images, each with an id and a file_name, "
            "and a list of annotations"
        ) from error


def _parse(annotation: Any, names: dict[Any, str]) -> tuple[str, np.ndarray]:
    """Return an annotation's image and its ``(K, 3)`` keypoints."""
    try:
        name = names[annotation["image_id"]]
    except (KeyError, TypeError):
        raise ValueError("its image_id is missing, or is not among the images") from None
    try:
        keypoints = np.array(annotation["keypoints"], dtype=np.float64).reshape(-1, 3)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError("its keypoints must be a list of x, y and a flag for each point") from None
    return name, keypoints[:0] if annotation.get("iscrowd") in (1, "1") else keypoints


def _scan(request: Request) -> Iterator[Entry]:
    root, finder = request.root, ImageFinder()
    if request.ann_file is None:
        found = ", ".join(
            inside(path, root) for path in walk(under(root, "annotations"), {".json"})
        )
        raise DataError(
            f"Name the COCO JSON file of {root} with ann_file=. Found: {found or 'none'}"
        )
    path = root / request.ann_file if (root / request.ann_file).exists() else request.ann_file
    names, annotations = _read(path)
    # One file is one part of a dataset, so it is whichever part the caller asks for.
    split = "test" if request.split == "test" else "train"

    faces = []
    for index, annotation in enumerate(annotations):
        source = f"{path}, annotation {index + 1}"
        try:
            name, keypoints = _parse(annotation, names)
        except ValueError as error:
            yield broken(source, split, error)
            continue
        if (keypoints[:, 2] > 0).any():
            faces.append((source, name, keypoints))

    # COCO flags a covered point 1 and a visible one 2; most of MMPose's face files flag all 1.
    visible_flag = 2 if any((keypoints[:, 2] >= 2).any() for _, _, keypoints in faces) else 1
    images, usual = request.images or root, under(root, "images")
    if (
        request.images is None
        and usual.is_dir()
        and any(under(usual, name).is_file() for _, name, _ in faces[:20])
    ):
        images = usual

    def load(name: str, keypoints: np.ndarray) -> tuple[Path, Pts]:
        xy = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
        labels = make_pts(xy, origin=0, visible=keypoints[:, 2] >= visible_flag)
        return finder.listed(images, name), labels

    for source, name, keypoints in faces:
        yield Entry(source, split, photo_group(name), partial(load, name, keypoints))


COCO = Layout("coco", (), lambda root: holds(under(root, "annotations"), ".json"), _scan)
