"""Ultralytics' YOLO-pose: a text file for each image, in fractions of its size, and a data.yaml."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmdvln.files.folders import inside, listing, suffix_of, under, walk
from mmdvln.files.reading import (
    MAX_LABEL_BYTES,
    MAX_LIST_BYTES,
    DataError,
    check_version,
    read_lines,
    read_text,
)
from mmdvln.labels.face import FORMAT_VERSION, Broken, Found, corners, read_face
from mmdvln.labels.finder import ImageFinder
from mmdvln.labels.kinds import face_kinds
from mmdvln.labels.output import MARKUP_FILE
from mmdvln.labels.pts import Pts, are_numbers, make_pts, split_numbers
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.splits import split_named, split_of
from mmdvln.labels.yolo_output import OURS, write_yolo
from mmdvln.markups import Markup
from mmdvln.media import image_header

logger = logging.getLogger(__name__)

_START = 5  # a class and a box come before the points
_SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}
_NO_LABELS = re.compile(r"(classes|labels|train|val|valid|test|readme.*|licen[cs]e)\.txt", re.I)
_FURTHEST = 3  # A fraction beyond this is a number of pixels.


class _Description(NamedTuple):
    """What a data.yaml says. ``shape`` is the number of points, and of values for each."""

    shape: tuple[int, int] | None = None
    classes: Mapping[int, str] = {}
    markup: Markup | None = None
    folders: Mapping[str, Sequence[str]] = {}
    base: str = ""
    ours: Mapping[str, Any] = {}


def _descriptions(path: Path) -> list[Path]:
    files = [path] if path.is_file() else [path / name for name in listing(path)]
    files = [file for file in files if suffix_of(file.name) in (".yaml", ".yml") and file.is_file()]
    files = [file for file in files if re.search(r"\bkpt_shape\W*:", head(file))]
    return [file for file in files if file.stem.lower() == "data"] or files


def _text_files(folder: Path) -> Iterator[Path]:
    return (path for path in walk(folder, {".txt"}) if not _NO_LABELS.fullmatch(path.name))


def _recognise(path: Path) -> bool:
    if _descriptions(path):
        return True
    rows = (split_numbers(head(file).strip().partition("\n")[0]) for file in _text_files(path))
    return any(
        len(row) > _START + 1
        and row[0].isdecimal()
        and are_numbers(row, len(row))
        and all(0 <= float(side) <= 1 for side in row[1:_START])
        for row in islice(filter(None, islice(rows, 200)), 8)
    )


def _describe(file: Path) -> _Description:
    import yaml

    try:
        data = yaml.safe_load(read_text(file, MAX_LABEL_BYTES))
        ours = dict(data.get(OURS) or {})
        check_version(ours.get("format_version", 0), FORMAT_VERSION)
        count, width = map(int, data["kpt_shape"])
        if width not in (2, 3):
            raise ValueError(f"its kpt_shape gives a point {width} values, which must be 2 or 3")
        names = data.get("names") or {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        flip = data.get("flip_idx") or None
        markup = Markup(f"yolo{count}", count, flip)
        # Roboflow fills flip_idx with 0, 1, 2... where it is not known.
        known = flip and flip != list(range(count)) and not under(file.parent, MARKUP_FILE).exists()
        entries = {key: data[key] for key in _SPLITS if data.get(key)}
        return _Description(
            (count, width),
            {int(index): _text(name) for index, name in pairs},
            markup if known else None,
            {k: list(map(_text, v if isinstance(v, list) else [v])) for k, v in entries.items()},
            _text(data.get("path") or ""),
            ours,
        )
    except (ValueError, OverflowError, RecursionError, yaml.YAMLError) as error:
        raise DataError(f"{file}: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"{file}: it needs a kpt_shape such as [5, 3], a list of names, and the splits' paths"
        ) from error


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise TypeError
    return str(value)


def _swapped(folder: Path, old: str, new: str) -> Path:
    """A folder with its last part named ``old`` changed, if that exists; or else the folder."""
    parts = folder.parts if old in map(str.lower, folder.parts) else folder.absolute().parts
    for index in reversed(range(len(parts))):
        if parts[index].lower() == old:
            other = under(Path(*parts[:index]), "/".join((new, *parts[index + 1 :])))
            return other if other.is_dir() else folder
    return folder


def _places(bases: Sequence[Path], name: str) -> Iterator[Path]:
    """Where a path may be. Many are from another machine, or start with a needless ``../``."""
    parts = name.replace("\\", "/").split("/")
    ends = ["/".join(parts[start:]) for start in range(len(parts)) if parts[start] != ".."]
    ends = [end for end in ends if end and not end.startswith("/")]
    yield from (under(base, end) for end in ends[:1] for base in bases)
    yield from (base / name for base in bases)
    yield from (under(base, end) for end in ends[1:] for base in bases)


def _listed_labels(file: Path, about: _Description) -> dict[Path, str]:
    """The label files that a data.yaml leads to, and their splits."""
    bases, labels = [file.parent, file.parent / about.base, Path(about.base or file.parent)], {}
    for key, entries in about.folders.items():
        for entry in entries:
            places = [p for p in _places(bases, entry) if _swapped(p, "images", "labels").exists()]
            if not places:
                logger.warning("%s: its %s images, %s, are not there", file, key, entry)
                continue
            place = places[0]
            found = _text_files(_swapped(place, "images", "labels"))
            for label in _labels_of_list(place, bases) if place.is_file() else found:
                # Ultralytics needs a val, so sets without one name another split's images.
                labels[label] = split_of(f"{entry}/") if label in labels else _SPLITS[key]
    return labels


def _labels_of_list(images: Path, bases: Sequence[Path]) -> Iterator[Path]:
    """An image that has no label file shows no object."""
    try:
        lines = list(filter(None, map(str.strip, read_lines(images, MAX_LIST_BYTES))))
    except ValueError as error:
        raise DataError(f"{images}: {error}") from error
    for line in lines:
        places = _places([images.parent, *bases[1:]], line)
        labels = (_swapped(p.parent, "images", "labels") / f"{p.stem}.txt" for p in places)
        yield from islice(filter(Path.is_file, labels), 1)


def _open_set(path: Path) -> tuple[_Description, dict[Path, str]]:
    """A set's description and its label files. A part of a set has its description above it."""
    own = _descriptions(path)
    if len(own) > 1:
        raise DataError(f"Name one of {', '.join(map(str, own[:20]))} in place of the folder")
    part = path.name.lower() in ("labels", "images") or split_named(path.name)
    above = [file for folder in path.parents[:2] if part for file in _descriptions(folder)]
    about = _describe([*own, *above][0]) if own or above else _Description()
    labels = _listed_labels(own[0], about) if own else {}
    folder = path.parent if path.is_file() else _swapped(path, "images", "labels") if part else path
    return about, labels or dict.fromkeys(_text_files(folder), "")


def _shape_of(path: Path, rows: Sequence[np.ndarray]) -> tuple[int, int]:
    """Without a data.yaml, only flags tell points from the corners of an outline."""
    values = max(rows, key=len)[_START:]
    flags = (row[_START + 2 :: 3] for row in rows)
    if len(values) % 3 or not (len(values) % 2 or all(np.isin(f, (0, 1, 2)).all() for f in flags)):
        raise DataError(
            f"{path} seems to be YOLO's, but its rows do not tell their number of points. Add a "
            "data.yaml with kpt_shape: [5, 2] for five points of x and y, or [5, 3] with flags."
        )
    return len(values) // 3, 3


def _rows(label: Path) -> Iterator[tuple[int, np.ndarray]]:
    for number, line in enumerate(read_lines(label, 16 * MAX_LABEL_BYTES), 1):
        if words := split_numbers(line):
            if len(words) < _START or not are_numbers(words, len(words)) or float(words[0]) % 1:
                raise ValueError(f"line {number} should be a class, a box and points, as numbers")
            yield number, np.array(words, float)


def _read(request: Request) -> Iterator[Found]:
    about, labels = _open_set(request.path)
    rows = []
    for label, split in labels.items():
        try:
            rows += [(label, number, row) for number, row in _rows(label) if len(row) > _START]
        except ValueError as error:
            yield Broken(str(label), str(error), split)
    if not rows:
        return
    count, width = about.shape or _shape_of(request.path, [row for *_, row in rows])
    kinds = [about.classes.get(int(row[0]), f"class {int(row[0])}") for *_, row in rows]
    try:
        wanted = face_kinds(request.path, dict.fromkeys(about.classes.values(), ()), kinds)
    except ValueError as error:
        raise DataError(f"{request.path}: {error}, under `names` in its data.yaml") from error
    rows = [row for row, kind in zip(rows, kinds, strict=True) if kind in wanted]
    # As in COCO, 1 is a covered point only in a set that has 2 for a visible one.
    uses_two = bool(about.ours) or any((row[_START + 2 :: 3] == 2).any() for *_, row in rows)
    top = request.path.parent if request.path.is_file() else request.path
    finder = ImageFinder()  # Even predictions need their images, for the size.

    @cache
    def image_of(label: Path) -> tuple[Path, np.ndarray]:
        folder = _swapped(label.parent, "labels", "images")
        if request.images:
            within = [part for part in inside(label.parent, top).split("/") if part != "labels"]
            folder = request.images.joinpath(*within)
            folder = folder if folder.is_dir() else request.images
        image = finder.by_stem(folder, label.stem)
        return image, np.array(image_header(image).size)

    def load(label: Path, row: np.ndarray) -> tuple[Path, Pts]:
        xy, visible = _points(row[_START:], count, width, uses_two)
        image, size = image_of(label)
        return image, make_pts(xy * size, origin=0, visible=visible)

    for label, number, row in rows:
        fields = {"split": labels[label], "file": label, "markup": about.markup}
        fields["model_labelled"] = about.ours.get("model_labelled") is True
        with suppress(ValueError):
            if np.isnan(_points(row[_START:], count, width, uses_two)[0]).all():
                continue  # a box without points
            centre, half = row[1:3] * image_of(label)[1], row[3:5] * image_of(label)[1] / 2
            fields["box"] = corners(*centre - half, *centre + half)
        yield read_face(f"{label}, line {number}", load, label, row, **fields)


def _points(
    values: np.ndarray, count: int, width: int, uses_two: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A row's fractions, and which are visible. A model's rows have scores, and may end in one."""
    if len(values) - count * width not in (0, 1):
        raise ValueError(f"it has {len(values)} values after its box, not {count} times {width}")
    table = values[: count * width].reshape(count, width)
    xy = table[:, :2]
    flags = table[:, 2] if width == 3 else 2.0 * (xy >= 0).all(axis=1)
    placed = (flags > 0) & (xy.any(axis=1) | (width == 3) & (flags >= 1))
    if (abs(xy[placed]) > _FURTHEST).any():
        raise ValueError("its points must be fractions of the image's size, not pixels")
    return np.where(placed[:, None], xy, np.nan), flags >= (2 if uses_two else 0.5)


register(Format("yolo", 42, _recognise, _read, write_yolo))
