"""Find photos that are both trained on and tested on, by name and by content."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

import cv2
import numpy as np

from mmdvln.labels.splits import split_of
from mmdvln.workflows.audit.findings import LEAK, Finding
from mmdvln.workflows.audit.survey import Survey

_ALIKE = 0.85  # the correlation of two faces' detail, beyond what all faces share
_SEVERITY = 0.08
_CHUNK = 1024


def find_leaks(surveys: Sequence[Survey]) -> Iterator[Finding]:
    """A finding for each training face whose photo is among any set's test faces."""
    owners = [survey.labelled for survey in surveys for _ in survey.labelled.faces]
    faces = [face for survey in surveys for face in survey.labelled.faces]
    # A set that is itself a folder such as `test` is all test faces.
    tested = np.array(
        [
            "test" in (face.split, split_of(f"{owner.name}/"))
            for face, owner in zip(faces, owners, strict=True)
        ]
    )
    train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    if not (len(train) and len(test)):
        return
    matches: dict[int, tuple[int, str]] = {}
    details = _details(np.concatenate([survey.thumbs for survey in surveys]))
    wanted = details[test].reshape(len(test), -1)
    wanted = np.concatenate([wanted, details[test, :, ::-1].reshape(len(test), -1)])
    for rows in np.split(train, range(_CHUNK, len(train), _CHUNK)):
        likeness = details[rows].reshape(len(rows), -1) @ wanted.T
        for row, best, value in zip(rows, likeness.argmax(1), likeness.max(1), strict=True):
            if value > _ALIKE:
                matches[row] = test[best % len(test)], "This face's picture is also the test face"

    names: list[Hashable] = [(o.name, face.group) for o, face in zip(owners, faces, strict=True)]
    digests: list[Hashable] = [digest for survey in surveys for digest in survey.digests]
    for keys, words in ((digests, "This photo"), (names, "By its name, this photo or person")):
        first = {keys[index]: index for index in test[::-1]}
        for row in train:
            if keys[row] in first:
                matches.setdefault(row, (first[keys[row]], f"{words} also has the test face"))
    for row, (twin, words) in sorted(matches.items()):
        detail = f"{words} {faces[twin].source}."
        yield Finding(LEAK, owners[row].name, faces[row], _SEVERITY, detail, other=faces[twin])


def _details(thumbs: np.ndarray) -> np.ndarray:
    """Thumbnails without their lighting or the mean face, each of length 1."""
    details = thumbs.astype(np.float32)
    for detail in details:
        detail[:] = cv2.GaussianBlur(detail, (0, 0), 0.7) - cv2.GaussianBlur(detail, (0, 0), 2.5)
        detail /= np.linalg.norm(detail) + 1e-6
    mean = details.mean(axis=0)
    details -= (mean + mean[:, ::-1]) / 2 * (len(details) / (len(details) + 10))
    return details / (np.linalg.norm(details, axis=(1, 2), keepdims=True) + 1e-6)
