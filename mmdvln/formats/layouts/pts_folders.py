"""Layouts with one ``.pts`` file a face: 300-W, MERL-RAV, SCUT and any plain folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from mmdvln.formats.files import MAX_LIST_BYTES, read_lines
from mmdvln.formats.layouts.base import (
    DataError,
    Entry,
    ImageFinder,
    Layout,
    Request,
    holds,
    inside,
    load_pts,
    split_of,
    under,
    walk,
)
from mmdvln.formats.pts import Pts
from mmdvln.formats.split import photo_group

_300W_FOLDERS = (
    ("afw", "train", ""),
    ("helen/trainset", "train", ""),
    ("lfpw/trainset", "train", ""),
    ("helen/testset", "test", "common"),
    ("lfpw/testset", "test", "common"),
    ("ibug", "test", "challenging"),
)
_MERL_POSES = ("frontal", "left", "lefthalf", "right", "righthalf")
_FURTHER_FACE = re.compile(r"(?<=.)\.face([0-9]{1,9})$")
_SCUT_LABELS = "facial landmark"
_SCUT_TEST_LIST = "train_test_files/split_of_60%training and 40%testing/test.txt"


def load_pair(
    finder: ImageFinder, label: Path, images: Path | None, signed: bool | None
) -> tuple[Path, Pts]:
    """Load a ``.pts`` file and find the image of the same name, by default beside it."""
    labels = load_pts(label, signed)
    stems = label.stem, _FURTHER_FACE.sub("", label.stem)
    return finder.by_stem(images or label.parent, *stems, deep=images is not None), labels


def _photo_stem(label: Path) -> str:
    return re.sub(r"([_-]|\.face)\d+$", "", label.stem)


def _face_order(label: Path) -> tuple[tuple[str, ...], int]:
    """``a.pts`` comes before ``a.face1.pts``, and all else stays in the order of its path."""
    further = _FURTHER_FACE.search(label.stem)
    first = label.with_stem(label.stem[: further.start()]) if further else label
    return first.parts, int(further[1]) if further else 0


def _300w_base(root: Path) -> Path | None:
    for base in (
        root,
        under(root, "images"),
    ):  # The second is where MMPose's guide puts the folders.
        if any(holds(under(base, folder), ".pts") for folder, _, _ in _300W_FOLDERS):
            return base
    return None


def _scan_300w(request: Request) -> Iterator[Entry]:
    base, finder = _300w_base(request.root) or request.root, ImageFinder()
    for folder, split, subset in _300W_FOLDERS:
        images = request.images and under(request.images, folder)
        labels = under(base, folder)
        for label in walk(labels, {".pts"}):
            load = partial(load_pair, finder, label, images, False)
            yield Entry(
                str(label), split, photo_group(f"{folder}/{inside(label, labels)}"), load, subset
            )


def _merl_base(root: Path) -> Path | None:
    for base in (root, under(root, "merl_rav_organized"), under(root, "merl_rav_labels")):
        folders = (
            under(base, f"{pose}/{part}set") for pose in _MERL_POSES for part in ("train", "test")
        )
        if any(holds(folder, ".pts") for folder in folders):
            return base
    return None


def _scan_merl(request: Request) -> Iterator[Entry]:
    base, finder = _merl_base(request.root) or request.root, ImageFinder()
    # As downloaded, the labels have AFLW's photos next to them, not among them.
    aflw = request.images
    if aflw is None and base.resolve().name.lower() == "merl_rav_labels":
        aflw = under(base.resolve().parent, "aflw")

    def load(label: Path) -> tuple[Path, Pts]:
        if aflw is None:
            return load_pair(finder, label, None, True)
        labels = load_pts(label, True)
        return finder.by_stem(aflw, label.stem, _photo_stem(label), deep=True), labels

    for pose in _MERL_POSES:
        for label in walk(under(base, pose), {".pts"}):
            name = inside(label, base)
            yield Entry(str(label), split_of(name), photo_group(name), partial(load, label), pose)


def _is_scut(root: Path) -> bool:
    first = list(islice(walk(root, {".pts"}), 8))
    named = all(re.fullmatch(r"[AC][FM]\d+", label.stem) for label in first)
    return holds(under(root, _SCUT_LABELS), ".pts") or (bool(first) and named)


def _scan_scut(request: Request) -> Iterator[Entry]:
    root, finder = request.root, ImageFinder()
    images = request.images or (
        under(root, "Images") if under(root, _SCUT_LABELS).is_dir() else None
    )
    test_list, tested = under(root, _SCUT_TEST_LIST), set()
    if test_list.is_file():
        try:
            lines = read_lines(test_list, MAX_LIST_BYTES)
        except ValueError as error:
            raise DataError(f"{test_list}: {error}") from error
        tested = {Path(words[0]).stem.upper() for words in map(str.split, lines) if words}
    for label in walk(root, {".pts"}):
        person = label.stem.upper()
        if person == "CM152" and label.stat().st_size <= 4:  # Published without its points.
            continue
        split = "test" if person in tested else split_of(inside(label, root))
        load = partial(load_pair, finder, label, images, False)
        yield Entry(str(label), split, f"scut/{person}", load)


def _scan_plain(request: Request) -> Iterator[Entry]:
    root, finder = request.root, ImageFinder()
    for label in sorted(walk(root, {".pts"}), key=_face_order):
        name = inside(label, root)
        folder = (request.images / name).parent if request.images else label.parent
        # photo_1.pts and photo_2.pts are faces of photo.jpg, unless they have images of their own.
        find = partial(finder.by_stem, folder, label.stem, _photo_stem(label))
        try:
            photo = name.removesuffix(label.name) + find().name
        except ValueError:
            photo = name  # The loader meets the same error, and reports it.
        load = partial(lambda find, label: (find(), load_pts(label, None)), find, label)
        yield Entry(str(label), split_of(name), photo_group(photo), load)


W300 = Layout("300w", ("ibug68",), lambda root: _300w_base(root) is not None, _scan_300w)
MERL_RAV = Layout("merl_rav", ("merl68",), lambda root: _merl_base(root) is not None, _scan_merl)
SCUT = Layout("scut", ("scut86",), _is_scut, _scan_scut)
PLAIN = Layout("pts", (), lambda root: holds(root, ".pts"), _scan_plain)
