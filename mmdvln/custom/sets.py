"""Open the folders that a command names, and report all that is wrong with them at once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmdvln.formats.faces import DataError, LabelledFace, read_faces
from mmdvln.formats.images import image_header
from mmdvln.geometry import tight_box
from mmdvln.markups import Markup, MarkupSpec


class LabelledSet(NamedTuple):
    """A folder's faces, of every split. ``name`` is unique among the sets opened together."""

    name: str
    root: Path
    faces: list[LabelledFace]

    @property
    def markup(self) -> Markup:
        """The faces' markup."""
        return self.faces[0].markup

    @property
    def learnable(self) -> list[LabelledFace]:
        """The faces outside the test split and its photos; all, if it has no others."""
        tested = {face.group for face in self.faces if face.split == "test"}
        return [face for face in self.faces if face.group not in tested] or self.faces


def open_sets(
    roots: Sequence[Path], markup: MarkupSpec | None = None, images: Path | None = None
) -> list[LabelledSet]:
    """Read every label and every image's header, or raise one ``DataError`` for all the sets."""
    sets: list[LabelledSet] = []
    reports = []
    for root in roots:
        problems: list[str] = []
        try:
            faces = read_faces(root, "all", markup=markup, images=images, problems=problems)
        except DataError as error:
            faces, problems = [], problems or [str(error)]
        problems += _unusable(faces)
        if problems:
            reports.append("\n  ".join([f"{root} has {len(problems)} problem(s):", *problems]))
        stem = Path(os.path.abspath(root)).name
        names = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(sets) + 2))
        name = next(name for name in names if all(name != other.name for other in sets))
        sets.append(LabelledSet(name, root, faces))
    if reports:
        raise DataError("\n".join(reports))
    return sets


def _unusable(faces: Sequence[LabelledFace]) -> list[str]:
    problems = []
    for image in dict.fromkeys(face.image for face in faces):
        try:
            image_header(image)
        except ValueError as error:
            problems.append(str(error))
    for face in faces:
        box = tight_box(face.points)
        if np.array_equal(box[:2], box[2:]):
            problems.append(f"{face.source}: its labelled points all lie at one place")
    return problems


def spread(faces: Sequence[LabelledFace], most: int) -> list[LabelledFace]:
    """At most ``most`` faces, evenly spaced."""
    return [faces[i] for i in np.linspace(0, len(faces) - 1, min(most, len(faces))).astype(int)]
