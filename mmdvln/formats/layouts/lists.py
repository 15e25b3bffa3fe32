"""Layouts with one line a face in a list: WFLW and MTFL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mmdvln.formats.files import MAX_LIST_BYTES, read_lines
from mmdvln.formats.layouts.base import (
    DataError,
    Entry,
    ImageFinder,
    Layout,
    Request,
    broken,
    under,
)
from mmdvln.formats.pts import Pts, are_numbers, make_pts
from mmdvln.formats.split import photo_group

_WFLW_FOLDERS = (
    "WFLW_annotations/list_98pt_rect_attr_train_test",
    "list_98pt_rect_attr_train_test",
    ".",
)
_MTFL_LISTS = (("training.txt", "train"), ("testing.txt", "test"))


def _file(folder: Path, *names: str) -> Path | None:
    """Return the file with the first of these names that exists, in any case."""
    return next(filter(Path.is_file, (under(folder, name) for name in names)), None)


def _lines(path: Path | None) -> Iterator[tuple[str, str]]:
    """Yield where each line of a list is, and its text."""
    try:
        lines = read_lines(path, MAX_LIST_BYTES) if path else []
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield f"{path}, line {number}", line.strip()


def _wflw_list(root: Path, split: str) -> Path | None:
    names = f"list_98pt_rect_attr_{split}.txt", f"list_98pt_{split}.txt"
    return next(
        filter(None, (_file(under(root, folder), *names) for folder in _WFLW_FOLDERS)), None
    )


def _scan_wflw(request: Request) -> Iterator[Entry]:
    images, finder = request.images or under(request.root, "WFLW_images"), ImageFinder()

    def load(name: str, xy: np.ndarray) -> tuple[Path, Pts]:
        return finder.listed(images, name), make_pts(xy.reshape(-1, 2), origin=0)

    for split in ("train", "test"):
        for source, line in _lines(_wflw_list(request.root, split)):
            *numbers, name = line.split(maxsplit=196)
            if not are_numbers(numbers, 196):
                yield broken(source, split, "should be 196 numbers, then the image's path")
                continue
            # The publisher's main lists put a box and six flags, large pose first, before the path.
            *extras, rest = name.split(maxsplit=10)
            subset = ""
            if are_numbers(extras, 10):
                name, subset = rest, "largepose" if float(extras[4]) else ""
            group = photo_group(name.replace("\\", "/"))
            yield Entry(source, split, group, partial(load, name, np.array(numbers, float)), subset)


def _is_mtfl(root: Path) -> bool:
    for name, _ in _MTFL_LISTS:
        with suppress(DataError):
            for _, line in islice(_lines(_file(root, name)), 8):
                words = line.split()
                if are_numbers(words[-14:], 14) and not are_numbers(words[-15:], 15):
                    return True
    return False


def _mtfl_group(name: str) -> str:
    if match := re.fullmatch(r"(lfw_5590/.+)_\d+\.\w+|(net_7876/\d+)_[\d_]+\.\w+", name):
        return match[1] or match[2]  # LFW's person, or the web photo's number.
    return photo_group(name)


def _scan_mtfl(request: Request) -> Iterator[Entry]:
    images, finder = request.images or request.root, ImageFinder()

    def load(name: str, xy: np.ndarray) -> tuple[Path, Pts]:
        return finder.listed(images, name), make_pts(xy.reshape(2, 5).T.copy(), origin=1)

    for list_name, split in _MTFL_LISTS:
        for source, line in _lines(_file(request.root, list_name)):
            name, *numbers = line.rsplit(maxsplit=14)
            if not are_numbers(numbers, 14):
                yield broken(source, split, "should be a path, five x, five y and four attributes")
                continue
            values = np.array(numbers, float)
            pose = float(values[-1])  # Five classes, 30 degrees apart, from the image's left.
            yaw = 30 * (pose - 3) if pose in (1, 2, 3, 4, 5) else None
            group = _mtfl_group(name.replace("\\", "/"))
            yield Entry(source, split, group, partial(load, name, values[:10]), yaw=yaw)


def _is_wflw(root: Path) -> bool:
    return any(_wflw_list(root, split) for split in ("train", "test"))


WFLW = Layout("wflw", ("wflw98",), _is_wflw, _scan_wflw)
MTFL = Layout("mtfl", ("mtfl5",), _is_mtfl, _scan_mtfl)
