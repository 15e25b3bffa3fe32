"""Formats that hold a whole set in one file: CSV, COCO keypoints, dlib's XML and CVAT's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from mmdvln.formats.files import MAX_LIST_BYTES, decode, read_bytes
from mmdvln.formats.label_files.base import Format, Record
from mmdvln.formats.label_files.coco import COCO
from mmdvln.formats.label_files.cvat import CVAT
from mmdvln.formats.label_files.dlib import DLIB
from mmdvln.formats.label_files.table import CSV, has_points

FORMATS: Mapping[str, Format] = MappingProxyType({f.name: f for f in (CSV, COCO, DLIB, CVAT)})
SUFFIXES = frozenset({".csv", ".tsv", ".json", ".xml"})

_HEAD_BYTES = 1 << 20


def recognise(path: Path) -> Format | None:
    """The format of a file that seems to hold landmarks, from its suffix and its start."""
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from error
    suffix = path.suffix.lower()
    if suffix == ".json":
        return COCO if re.search(r'"(file_name|image_id)"\s*:', head) else None
    if suffix == ".xml":
        root = re.search(r"<(dataset|annotations)[\s>]", head)
        return root and (DLIB if root[1] == "dataset" else CVAT)
    return CSV if suffix in SUFFIXES and has_points(head) else None


def read_records(path: Path) -> list[Record]:
    """The faces of a label file, or a ``ValueError`` that names it."""
    suffix = path.suffix.lower()
    form = recognise(path) or (CSV if suffix in (".csv", ".tsv") else COCO)
    if suffix == ".xml" and form is COCO:
        raise ValueError(f"{path}: neither dlib's <dataset> nor CVAT's <annotations>")
    try:
        return list(form.read(decode(read_bytes(path, MAX_LIST_BYTES))))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error
