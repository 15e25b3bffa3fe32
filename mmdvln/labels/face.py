"""The one type for a labelled face, from a line of a file to a tensor, and back."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmdvln.files.folders import suffix_of
from mmdvln.labels.pts import MAX_COORDINATE, Pts
from mmdvln.markups import Markup, get_markup, markup_names
from mmdvln.markups.markup import NAME_PATTERN
from mmdvln.media import IMAGE_SUFFIXES

FORMAT_VERSION = 1
"""Of every file of labels or results that we write."""

NOTES = ("split", "subset", "group", "yaw", "markup", "origin")
"""What a file may say of a face, beside its points and its box."""

FROM_MESH = ("blendshapes", "transform", "gaze")
ON_REQUEST = (*FROM_MESH, "clarity")
"""The measures that take time, and that a result has only if they were asked for."""

MEASURES = ("quality", "eye_opening", "mouth_opening", "eyes_closed", "blinks", *ON_REQUEST)
DETAILS = ("id", "detector_score", "facing", "pose", *MEASURES)
"""What a model's result says of a face, beside its points, its box and its scores."""

MODEL_LABELLED = "model-labelled"
"""The ``origin`` of labels that a model placed."""

Corners = tuple[float, float, float, float]


class PointNames(NamedTuple):
    """What a label file calls a face's points.

    Attributes:
        declared: Whether the file lists them in this order. If not, they were just drawn in it.
    """

    names: tuple[str, ...]
    declared: bool = True


@dataclass(frozen=True, eq=False)
class LabelledFace:
    """One face and its labels. A prediction is one too, with ``scores``.

    Attributes:
        points: ``(K, 2)`` float32, 0-based, NaN where a point has no position.
        visible: ``(K,)`` bool, false where a point is covered or has no position.
        subset: The part of the set that results are also reported for, or ``""``.
        group: The person or photo. Faces that share one are on the same side of every split.
        yaw: The set's own label in degrees, positive toward the image's right, if it has one.
        split: The part that the set itself puts it in: ``train``, ``val`` or ``test``.
        source: Its label file, or its place in one.
        box: The box that its label file gives, if any. Training does not crop by it.
        model_labelled: Whether its file says that a model placed the points.
        scores: ``(K,)``, the model's confidence in each point.
        details: What else the model said, as in ``Face.to_dict``: the :data:`DETAILS`.
        file: The label file that it was read from.
        depth: ``(K,)`` in pixels, smaller toward the camera.
        naming: What its label file calls its points, if anything.
    """

    image: Path
    points: np.ndarray
    visible: np.ndarray
    markup: Markup
    subset: str = ""
    group: str = ""
    yaw: float | None = None
    split: str = "train"
    source: str = ""
    box: Corners | None = None
    model_labelled: bool = False
    scores: np.ndarray | None = None
    details: Mapping[str, Any] | None = None
    file: Path | None = None
    depth: np.ndarray | None = None
    naming: PointNames | None = None

    @property
    def labels(self) -> Pts:
        """The points and their visibility."""
        return Pts(self.points, self.visible)

    @classmethod
    def predicted(cls, image: Path, result: Mapping[str, Any], markup: Markup) -> LabelledFace:
        """A face from its ``Face.to_dict()``."""
        points = np.array(result["points"])
        return cls(
            image,
            points,
            np.ones(len(points), bool),
            markup,
            box=tuple(result["box"]),
            model_labelled=True,
            scores=np.array(result["scores"]),
            details={key: result[key] for key in DETAILS if key in result},
            depth=np.array(result["depth"]) if "depth" in result else None,
        )


class Broken(NamedTuple):
    """Stands for a face that cannot be read, so that one message can list them all."""

    source: str
    cause: str
    split: str = ""
    group: str = ""

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


Found = LabelledFace | Broken


def read_face(
    source: Path | str, load: Callable[..., tuple[Path | str, Pts]], *args: Any, **fields: Any
) -> Found:
    """The face whose image and labels ``load(*args)`` gives, or else the cause of its error.

    Args:
        fields: The face's other fields. A ``markup`` may be a name, and is anonymous by default.
    """
    name, fields["split"] = fields.pop("markup", None), fields.get("split", "")
    try:
        image, labels = load(*args)
        markup = name if isinstance(name, Markup) else markup_named(name, len(labels.points))
    except (ValueError, OverflowError) as error:
        return Broken(str(source), str(error), fields["split"], fields.get("group", ""))
    if isinstance(source, Path):
        fields["file"] = source
    return LabelledFace(Path(image), *labels, markup, source=str(source), **fields)


def first_page(image: str, frame: Any) -> str:
    """The image that one of our results names, unless the result is for a later page of it."""
    if frame not in (None, "", 0, "0") and suffix_of(image) in IMAGE_SUFFIXES:
        raise ValueError(f"it is in frame {frame} of {image}, and labels need single images")
    return image


@lru_cache(maxsize=64)
def markup_named(name: str | None, count: int) -> Markup:
    """All that a name and a number of points tell of a markup."""
    if name in markup_names():
        return get_markup(str(name))
    return Markup(name if name and re.fullmatch(NAME_PATTERN, name) else f"custom{count}", count)


def noted_fields(notes: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of :func:`read_face` that a file's :data:`NOTES` on a face give."""
    fields: dict[str, Any] = {k: str(notes[k]) for k in NOTES if notes.get(k) not in (None, "")}
    fields["model_labelled"] = fields.pop("origin", "") == MODEL_LABELLED
    with suppress(ValueError):
        if math.isfinite(yaw := float(fields.pop("yaw", "").replace(",", "."))):
            fields["yaw"] = yaw
    return fields


def corners(*sides: Any) -> Corners | None:
    """A box from four numbers or their text. Training does not use it, so a bad one is dropped."""
    with suppress(TypeError, ValueError, OverflowError):
        x0, y0, x1, y1 = map(float, sides)
        if all(abs(side) <= MAX_COORDINATE for side in (x0, y0, x1, y1)):
            return x0, y0, x1, y1
    return None
