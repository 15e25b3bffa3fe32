"""What a YOLO dataset's data.yaml says, and where its label files are."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mmdvln.files.folders import listing, suffix_of, under, walk
from mmdvln.files.reading import (
    MAX_LABEL_BYTES,
    MAX_LIST_BYTES,
    DataError,
    check_version,
    read_lines,
    read_text,
)
from mmdvln.labels.face import FORMAT_VERSION
from mmdvln.labels.output import MARKUP_FILE
from mmdvln.labels.registry import head
from mmdvln.labels.splits import split_named, split_of
from mmdvln.labels.yolo_output import OURS
from mmdvln.markups import Markup

logger = logging.getLogger(__name__)

_SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}
_NO_LABELS = re.compile(r"(classes|labels|train|val|valid|test|readme.*|licen[cs]e)\.txt", re.I)


class Description(NamedTuple):
    """What a data.yaml says. ``shape`` is the number of points, and of values for each."""

    shape: tuple[int, int] | None = None
    classes: Mapping[int, str] = {}
    markup: Markup | None = None
    folders: Mapping[str, Sequence[str]] = {}
    base: str = ""
    ours: Mapping[str, Any] = {}


def descriptions(path: Path) -> list[Path]:
    """A folder's YAML files that describe poses, or the file itself. ``data.yaml`` wins."""
    files = [path] if path.is_file() else [path / name for name in listing(path)]
    files = [file for file in files if suffix_of(file.name) in (".yaml", ".yml") and file.is_file()]
    files = [file for file in files if re.search(r"\bkpt_shape\W*:", head(file))]
    return [file for file in files if file.stem.lower() == "data"] or files


def text_files(folder: Path) -> Iterator[Path]:
    """The files under a folder that may be an image's labels."""
    return (path for path in walk(folder, {".txt"}) if not _NO_LABELS.fullmatch(path.name))


def _describe(file: Path) -> Description:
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
        return Description(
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


def swapped(folder: Path, old: str, new: str) -> Path:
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


def _listed_labels(file: Path, about: Description) -> dict[Path, str]:
    """The label files that a data.yaml leads to, and their splits."""
    bases, labels = [file.parent, file.parent / about.base, Path(about.base or file.parent)], {}
    for key, entries in about.folders.items():
        for entry in entries:
            places = [p for p in _places(bases, entry) if swapped(p, "images", "labels").exists()]
            if not places:
                logger.warning("%s: its %s images, %s, are not there", file, key, entry)
                continue
            place = places[0]
            found = text_files(swapped(place, "images", "labels"))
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
        labels = (swapped(p.parent, "images", "labels") / f"{p.stem}.txt" for p in places)
        yield from islice(filter(Path.is_file, labels), 1)


def open_set(path: Path) -> tuple[Description, dict[Path, str]]:
    """A set's description and its label files. A part of a set has its description above it."""
    own = descriptions(path)
    if len(own) > 1:
        raise DataError(f"Name one of {', '.join(map(str, own[:20]))} in place of the folder")
    part = path.name.lower() in ("labels", "images") or split_named(path.name)
    above = [file for folder in path.parents[:2] if part for file in descriptions(folder)]
    about = _describe([*own, *above][0]) if own or above else Description()
    labels = _listed_labels(own[0], about) if own else {}
    folder = path.parent if path.is_file() else swapped(path, "images", "labels") if part else path
    return about, labels or dict.fromkeys(text_files(folder), "")
