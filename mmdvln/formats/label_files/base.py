"""What the formats that hold a whole set in one file have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mmdvln.formats.pts import MAX_COORDINATE, Pts

FORMAT_VERSION = 1
NOTES = ("split", "subset", "group", "yaw", "markup", "origin")
"""What a file may say of a face, beside its points and its box."""

MODEL_LABELLED = "model-labelled"
"""The ``origin`` of labels that a model placed."""

Corners = tuple[float, float, float, float]


@dataclass(frozen=True)
class Record:
    """One face in a label file.

    Attributes:
        place: Where it is in the file, such as ``line 3``.
        image: The image's name as the file gives it.
        labels: The points, or why they cannot be read.
        size: The image's width and height. Only the writers use it.
    """

    place: str
    image: str
    labels: Pts | ValueError
    box: Corners | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    size: tuple[int, int] = (0, 0)

    @property
    def pts(self) -> Pts:
        """The points; it raises the cause if there are none."""
        if isinstance(self.labels, ValueError):
            raise self.labels
        return self.labels


class Format(NamedTuple):
    """A kind of label file. ``read`` raises a ``ValueError`` if the file as a whole is broken."""

    name: str
    suffix: str
    read: Callable[[str], Iterator[Record]]
    write: Callable[[Sequence[Record], Sequence[tuple[int, int]]], str]


def check_version(version: Any) -> None:
    """Refuse a file that a newer mmdvln wrote."""
    if version and str(version).strip() not in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
        raise ValueError(
            f"its format version is {str(version)[:20]}, and this mmdvln reads version "
            f"{FORMAT_VERSION}. A newer format needs a newer mmdvln."
        )


def notes_of(fields: Mapping[str, Any]) -> dict[str, str]:
    """The known notes among a face's fields."""
    return {key: str(fields[key]) for key in NOTES if fields.get(key) not in (None, "")}


def corners(x0: Any, y0: Any, x1: Any, y1: Any) -> Corners:
    """A box from four numbers or their text."""
    box = float(x0), float(y0), float(x1), float(y1)
    if not all(abs(value) <= MAX_COORDINATE for value in box):
        raise ValueError(f"its box is not finite, or beyond {MAX_COORDINATE:.0f}")
    return box


def shortest(value: float) -> float:
    """The number with the fewest digits that reads back as the same float32."""
    return float(str(np.float32(value)))


def by_image(records: Sequence[Record]) -> dict[str, list[Record]]:
    """The faces of each image, in their order."""
    images: dict[str, list[Record]] = {}
    for record in records:
        images.setdefault(record.image, []).append(record)
    return images
