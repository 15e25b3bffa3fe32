"""Gather what a mixing learns from: a model's points beside the labels, on the same faces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmdvln.custom.mixing import Examples, as_complex
from mmdvln.custom.probe import Probe, around, with_images
from mmdvln.formats.faces import LabelledFace
from mmdvln.geometry import tight_box
from mmdvln.runtime.query import Placement

_FEWEST_GROUPS = 10


class Gathered(NamedTuple):
    """Examples with the model's ``(N, R)`` scores. Each face's first view is from its own box."""

    examples: Examples
    scores: np.ndarray


def gather(
    probe: Probe,
    faces: Sequence[LabelledFace],
    names: Sequence[str],
    fit: Sequence[float],
    views: int,
) -> Gathered:
    """Read each face as the runtime crops it: from its box, and levelled as after detection."""
    rng = np.random.default_rng(0)
    known, wanted, scores = [], [], []
    for face, image in with_images(faces, "Reading faces"):
        place = probe.sight(image, face.points, fit).place
        boxed = Placement.around(tight_box(face.points), fit)
        points, scored = probe.read(image, [boxed, *around(place, views - 1, rng)], names)
        known.append(into_frame(points, place))
        wanted += [into_frame(face.points, place)] * views
        scores.append(scored)
    # Names such as day001_1.jpg can make all of a small set look like one photo.
    by_name = len({face.group for face in faces}) >= _FEWEST_GROUPS
    groups = np.repeat([face.group if by_name else str(face.image) for face in faces], views)
    return Gathered(
        Examples(np.concatenate(known), np.array(wanted), groups), np.concatenate(scores)
    )


def into_frame(points: np.ndarray, place: Placement) -> np.ndarray:
    """``(..., 2)`` image points as complex numbers, where a placement is upright and of side 1."""
    return (as_complex(points) - complex(place.x, place.y)) / frame_step(place)


def frame_step(place: Placement) -> complex:
    """The image's step for a step of 1 to the right in a placement's frame."""
    return complex(place.side * np.exp(1j * np.radians(place.roll)))
