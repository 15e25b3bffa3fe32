"""Another tool's landmarks, and which labelled face each one answers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmdvln.files.folders import folded, suffix_of
from mmdvln.files.reading import DataError
from mmdvln.geometry import tight_box
from mmdvln.labels.face import LabelledFace
from mmdvln.labels.finder import NamesOnly
from mmdvln.labels.reading import list_problems, scan_any
from mmdvln.media import IMAGE_SUFFIXES

_REACH = 0.5  # An answer further than this from a face, over its diagonal, is for another face.


def read_predictions(path: str | Path, num_points: int) -> list[LabelledFace]:
    """Read labels of any format, without looking for their images."""
    found, path = scan_any(path, NamesOnly()), Path(path)
    faces = [f for f in found if isinstance(f, LabelledFace) and len(f.points) == num_points]
    if problems := [
        f"{face.source}: {len(face.points)} points, not {num_points}"
        if isinstance(face, LabelledFace)
        else str(face)
        for face in found
        if not isinstance(face, LabelledFace) or len(face.points) != num_points
    ]:
        raise DataError(
            list_problems(f"{path} has {len(problems)} broken prediction(s):", problems)
        )
    if not faces:
        raise DataError(f"{path} holds no predictions")
    return [
        replace(f, image=f.image.relative_to(path)) if f.image.is_relative_to(path) else f
        for f in faces
    ]


def match_predictions(
    faces: Sequence[LabelledFace], predictions: Sequence[LabelledFace]
) -> list[np.ndarray | None]:
    """Each face's predicted points, or ``None``. Images are matched by the ends of their paths."""
    images: dict[Path, list[int]] = defaultdict(list)
    for index, face in enumerate(faces):
        images[face.image].append(index)
    by_end: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for image in images:
        parts = _parts(image.absolute())
        for start in range(len(parts)):
            by_end[parts[start:]].append(image)

    offered: dict[Path, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for prediction in predictions:
        parts = _parts(prediction.image)
        if parts[-1:] not in by_end:  # photo_2.pts is a face of photo.jpg
            parts = (*parts[:-1], re.sub(r"(\.face|[_-])\d+$", "", parts[-1]))
        end = next((parts[i:] for i in range(len(parts)) if parts[i:] in by_end), ())
        fitting = by_end.get(end, [])
        if len(fitting) > 1 and end == parts:
            raise DataError(
                f"The prediction for {prediction.image} fits both {fitting[0]} and {fitting[1]}; "
                "name its folder too"
            )
        if len(fitting) == 1:
            offered[fitting[0]][len(end)].append(prediction.points)

    found: list[np.ndarray | None] = [None] * len(faces)
    for image, by_length in offered.items():
        answers = by_length[max(by_length)]  # test/1.jpg takes test/1.pts, and not train/1.pts
        for index, answer in nearest([faces[i].points for i in images[image]], answers).items():
            found[images[image][index]] = answers[answer]
    return found


def nearest(truths: Sequence[np.ndarray], answers: Sequence[np.ndarray]) -> dict[int, int]:
    """Pair one image's faces with answers, the closest first, and each at most once."""
    pairs = []
    for i, truth in enumerate(truths):
        box, known = tight_box(truth), np.isfinite(truth[:, 0])
        for j, answer in enumerate(answers):
            other = tight_box(answer[known])
            apart = np.hypot(*(other[:2] + other[2:] - box[:2] - box[2:]) / 2)
            if apart <= _REACH * np.hypot(*(box[2:] - box[:2])):
                pairs.append((apart, i, j))
    matched: dict[int, int] = {}
    for _, i, j in sorted(pairs):
        if i not in matched and j not in matched.values():
            matched[i] = j
    return matched


def _parts(image: Path) -> tuple[str, ...]:
    """A path's folders, and its file's name without an image's suffix."""
    *folders, name = folded(image.as_posix()).replace("\\", "/").split("/")
    stem = name.rpartition(".")[0] if suffix_of(name) in IMAGE_SUFFIXES else name
    return (*(folder for folder in folders if folder not in ("", ".", "..")), stem)
