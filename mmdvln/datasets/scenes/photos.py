"""Photos in memory, each with its faces and the places that only look like one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln.datasets.synthetic_head import draw_face
from mmdvln.files.folders import walk
from mmdvln.files.reading import DataError
from mmdvln.geometry import Placement, tight_box
from mmdvln.labels.splits import in_validation
from mmdvln.media import IMAGE_SUFFIXES, read_image
from mmdvln.workflows.teacher.photos import Candidate, read_candidates

_FIT_WEIGHT = 0.3  # The landmark network's share of a candidate's evidence. The rest is YuNet's.
_BLOB = 12  # With a smaller side, what the teachers take for a face is a blob when enlarged.
_DETAILED = 40  # A place with a smaller side has less to teach.


class Verdict(IntEnum):
    """What a place holds. A ``ROUGH`` face has YuNet's placement, which is less exact."""

    FALSE = 0
    UNSURE = 1
    ROUGH = 2
    FITTED = 3


class Label(NamedTuple):
    """A place in a photo, what it holds, and how often it is worth drawing."""

    place: Placement
    verdict: Verdict
    weight: float = 0.1


class Photo(NamedTuple):
    """A BGR image and its labels. Wherever there is no label, there is no face."""

    image: np.ndarray
    labels: list[Label]


def read_photos(
    data_root: str,
    labels: Sequence[str],
    longest: int,
    evidence: Mapping[str, tuple[float, float]],
    split: str,
    val_fraction: float = 0.04,
) -> list[Photo]:
    """A split of a folder's photos.

    Args:
        labels: Files from ``tools/label_photos.py``.
        longest: Larger photos are shrunk to this side.
        evidence: The least for an unsure face and for a face, by subfolder; ``""`` for the rest.
    """
    root = Path(data_root)
    if not root.is_dir():
        raise DataError(f"{root}: no such folder of photos")
    candidates, photos = read_candidates(map(Path, labels)), []
    for path in sorted(walk(root, IMAGE_SUFFIXES)):
        name = path.relative_to(root).as_posix()
        if in_validation(name, val_fraction, seed=0) == (split == "val"):
            image = read_image(path)
            scale = min(longest / max(image.shape[:2]), 1)
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            matrix = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2]])
            limits = evidence.get(name.partition("/")[0], evidence[""])
            own = [_label(one, matrix, *limits) for one in candidates.get(name, ())]
            photos.append(Photo(image, own))
    return photos


def _label(candidate: Candidate, matrix: np.ndarray, unsure: float, face: float) -> Label:
    """Hard cases weigh most: the faces that fit worst, which are mostly turned, and near misses."""
    place = candidate.placement.moved(matrix)
    evidence = (1 - _FIT_WEIGHT) * candidate.score + _FIT_WEIGHT * candidate.fit
    detail = min(place.side / _DETAILED, 1) ** 2
    if evidence >= face and place.side >= _BLOB:
        verdict = Verdict.FITTED if candidate.fit else Verdict.ROUGH
        return Label(place, verdict, detail * min(max(1 - candidate.fit, 0.05), 0.3))
    return Label(
        place, Verdict.UNSURE if evidence >= unsure else Verdict.FALSE, detail * (0.1 + evidence)
    )


def draw_photos(count: int, seed: int) -> list[Photo]:
    """Drawn faces, so that the demo's are found too."""
    rng, photos = np.random.default_rng(seed), []
    for yaw in rng.uniform(-45, 88, count):
        image, points = draw_face(rng, yaw)
        eyes, mouth = points[104:].mean(axis=0), points[84:96].mean(axis=0)
        roll = np.arctan2(eyes[0] - mouth[0], mouth[1] - eyes[1])
        upright = np.array([[np.cos(roll), -np.sin(roll), 0], [np.sin(roll), np.cos(roll), 0]])
        place = Placement.around(tight_box(points @ upright[:, :2])).moved(upright)
        photos.append(Photo(image, [Label(place, Verdict.FITTED)]))
    return photos
