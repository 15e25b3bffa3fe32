"""Another tool's landmarks, and which labelled face each one answers."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmdvln.formats.faces import DataError, LabelledFace
from mmdvln.formats.files import MAX_LIST_BYTES, read_lines
from mmdvln.formats.images import IMAGE_SUFFIXES
from mmdvln.formats.label_files import read_records
from mmdvln.formats.label_files.base import Record, check_version
from mmdvln.formats.layouts.base import inside, load_pts, walk
from mmdvln.formats.layouts.single_files import label_files
from mmdvln.formats.pts import make_pts
from mmdvln.geometry import tight_box

_REACH = 0.5  # An answer further than this from a face, over its diagonal, is for another face.


class Prediction(NamedTuple):
    """``(K, 2)`` points for a face in the image that ``name`` leads to."""

    name: str
    points: np.ndarray


def read_predictions(path: str | Path, num_points: int) -> list[Prediction]:
    """Read a folder of ``.pts`` files, a label file, or ``mmdvln predict``'s JSON Lines."""
    path = Path(path)
    if path.is_dir():
        records = list(_pts_files(path)) or [r for p in label_files(path) for r in read_records(p)]
    elif path.suffix.lower() in (".jsonl", ".ndjson"):
        records = list(_json_lines(path))
    else:
        records = read_records(path)
    problems = [
        f"{record.place}: {record.labels}"
        if isinstance(record.labels, ValueError)
        else f"{record.place}: {len(record.labels.points)} points, not {num_points}"
        for record in records
        if isinstance(record.labels, ValueError) or len(record.labels.points) != num_points
    ]
    if problems:
        heading = f"{path} has {len(problems)} broken prediction(s):"
        raise DataError("\n  ".join([heading, *problems]))
    if not records:
        raise DataError(f"{path} holds no predictions")
    return [Prediction(record.image, record.pts.points) for record in records]


def match_predictions(
    faces: Sequence[LabelledFace], predictions: Sequence[Prediction]
) -> list[np.ndarray | None]:
    """Each face's predicted points, or ``None``. Images are matched by the ends of their paths."""
    images: dict[Path, list[int]] = defaultdict(list)
    for index, face in enumerate(faces):
        images[face.image].append(index)
    by_stem: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for image in images:
        parts = _parts(image.absolute().as_posix())
        by_stem[parts[-1]][image] = parts

    offered: dict[Path, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for name, points in predictions:
        parts = _parts(name)
        if parts[-1] not in by_stem:  # photo_2.pts is a face of photo.jpg
            parts[-1] = re.sub(r"(\.face|[_-])\d+$", "", parts[-1])
        shared = {image: _shared_end(parts, own) for image, own in by_stem[parts[-1]].items()}
        best = [image for image, length in shared.items() if length == max(shared.values())]
        if len(best) > 1 and shared[best[0]] == len(parts):
            raise DataError(
                f"The prediction for {name} fits both {best[0]} and {best[1]}; name its folder too"
            )
        if len(best) == 1:
            offered[best[0]][shared[best[0]]].append(points)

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


def _parts(name: str) -> list[str]:
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    stem, dot, suffix = parts[-1].rpartition(".")
    last = stem if dot + suffix in {*IMAGE_SUFFIXES, ".pts"} else parts[-1]
    return [*(part for part in parts[:-1] if part not in ("", ".", "..")), last]


def _shared_end(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _pts_files(folder: Path) -> Iterator[Record]:
    for path in walk(folder, {".pts"}):
        try:
            yield Record(str(path), inside(path, folder), load_pts(path, False))
        except ValueError as error:
            yield Record(str(path), "", error)


def _json_lines(path: Path) -> Iterator[Record]:
    try:
        lines = read_lines(path, MAX_LIST_BYTES)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
    for number, line in enumerate(lines, 1):
        place = f"line {number}"
        try:
            result = json.loads(line) if line.strip() else {"faces": []}
            check_version(result.get("format_version"))
            for face in result["faces"]:
                xy = np.array(face["points"], np.float64).reshape(-1, 2)
                yield Record(place, str(result["file"]), make_pts(xy, origin=0))
        except (ValueError, RecursionError) as error:
            yield Record(place, "", ValueError(str(error)))
        except (KeyError, TypeError, AttributeError, OverflowError):
            yield Record(place, "", ValueError("needs a file, and faces that each have points"))
