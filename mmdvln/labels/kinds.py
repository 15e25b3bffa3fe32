"""Which of a label file's kinds of object are faces: its categories, classes or skeletons."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from mmdvln.labels.point_order import numbers_of

logger = logging.getLogger(__name__)

_FACE = re.compile(r"(?<![a-z])(face|facial|heads?(?![a-z]))|[脸臉顔]")
_PART = re.compile(
    r"(?<![a-z])(left|right|[lr])?"
    r"(eye|brow|nose|nostril|mouth|lip|jaw|chin|cheek|pupil|iris|ears?(?![a-z])|outline|contour)"
)


@lru_cache(maxsize=1024)
def names_a_face(label: str) -> bool:
    """Whether a label is one such as ``face``, ``FaceLandmarks`` or ``head``."""
    return bool(_FACE.search(_words(label))) and not names_a_part(label)


@lru_cache(maxsize=1024)
def names_a_part(label: str) -> bool:
    """Whether a label is one such as ``left_eye`` or ``face_outline``."""
    return bool(_PART.search(_words(label)))


def face_kinds(path: Path, kinds: Mapping[str, Sequence[str]], used: Collection[str]) -> set[str]:
    """The kinds that are named as faces or have their named points, or else the only one in use.

    Args:
        kinds: Each kind's name, and the names of its points if it has any.
        used: The kind of each object in the file.

    Raises:
        ValueError: That is ambiguous, or no object is a face.
    """
    present = set(used)
    faces = [kind for kind in kinds if names_a_face(kind)]
    wanted = set(faces or sorted(present)[:1])
    points = {frozenset(kinds[kind]) for kind in wanted & present or wanted if kinds.get(kind)}
    wanted |= {k for k in kinds if frozenset(kinds[k]) in points and not numbers_of(kinds[k])}
    others = present - wanted - ({""} if faces else set())
    listed = ", ".join(repr(kind[:40]) for kind in sorted(present)[:20])
    if (others and not faces) or len(points) > 1:
        raise ValueError(
            f"it has objects of the kinds {listed}, and which are the faces is not clear; "
            "put `face` in the names of those alone"
        )
    if others and others == present:
        raise ValueError(f"it has objects of the kind {listed}, and none of {faces[0]!r}")
    if others:
        report_others(path, [kind for kind in used if kind in others])
    return present - others


def report_others(path: Path, labels: Sequence[str]) -> None:
    """Say which objects were left out, given the label of each."""
    names = ", ".join(sorted(set(labels)))
    logger.info("%s: passed over %d object(s) that are no faces: %.300s", path, len(labels), names)


def _words(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
