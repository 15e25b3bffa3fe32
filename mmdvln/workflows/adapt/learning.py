"""Learn an unknown markup from labelled faces, as a mixing of the points that a model knows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmdvln.geometry import Placement, tight_box
from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import with_images
from mmdvln.markups import Markup
from mmdvln.workflows.adapt.describing import describe_markup
from mmdvln.workflows.adapt.mixing import Examples, Mixing, as_complex, as_pairs, learn
from mmdvln.workflows.adapt.probe import Probe, around

FEWEST_FACES = 10
MOST_POINTS = 2000
SAMPLE_FACES = 400
"""More faces than this hardly improve a mixing."""

_FEWEST_GROUPS = 10


class Learned(NamedTuple):
    """How to get a markup from a model, and how well that did on the faces that it came from.

    Attributes:
        fit: From the labels' boxes to the faces' own.
        names: The model's markups to read, whose points ``mixing`` then combines.
        examples: Several views of each face. The first is from its own box.
        guesses: Each view's points, by a mixing that did not see its photo.
        scores: ``(N, R)``, the model's for the points that it read.
    """

    markup: Markup
    fit: list[float]
    names: list[str]
    mixing: Mixing
    examples: Examples
    guesses: np.ndarray
    scores: np.ndarray


def can_learn(faces: Sequence[LabelledFace]) -> bool:
    """Whether there are photos enough, and not too many points."""
    photos = len({face.image for face in faces})
    return photos >= FEWEST_FACES and faces[0].markup.num_points <= MOST_POINTS


def learn_markup(
    faces: Sequence[LabelledFace], probe: Probe, name: str, views: int = 2, sources: int = 200
) -> Learned:
    """Read each face as the runtime crops it, from its box and levelled, and fit the mixing.

    Args:
        sources: How many of the model's points the mixing may use.
    """
    fit, rng = probe.box_fit(faces), np.random.default_rng(0)
    markup = describe_markup(faces, name, probe, fit).markup
    names = probe.sources(markup.profile)
    twins = _twins(probe, names) if markup.profile and markup.flip else None
    known, wanted, scores = [], [], []
    for face, image in with_images(faces, "Reading faces"):
        place = probe.sight(image, face.points, fit).place
        boxed = Placement.around(tight_box(face.points), fit)
        points, scored = probe.read(image, [boxed, *around(place, views - 1, rng)], names)
        seen, labels = (
            into_frame(points, place),
            np.tile(into_frame(face.points, place), (views, 1)),
        )
        if twins is not None:  # One mixing serves both sides, so each face teaches both.
            seen[1::2], scored[1::2] = -seen[1::2, twins].conj(), scored[1::2, twins]
            labels[1::2] = -labels[1::2, list(markup.flip or ())].conj()
        known.append(seen)
        wanted += list(labels)
        scores.append(scored)
    # Names such as day001_1.jpg can make all of a small set look like one photo.
    by_name = len({face.group for face in faces}) >= _FEWEST_GROUPS
    groups = np.repeat([face.group if by_name else str(face.image) for face in faces], views)
    examples = Examples(np.concatenate(known), np.array(wanted), groups)
    mixing, guesses = learn(examples, sources, real=names[0] in probe.info.standardized)
    return Learned(markup, fit, names, mixing, examples, guesses, np.concatenate(scores))


def _twins(probe: Probe, names: Sequence[str]) -> list[int] | None:
    """Each source point's mirror twin; ``None`` if a source is one-sided or has no flip map."""
    twins: list[int] = []
    for source in map(probe.model.markup, names):
        if source.flip is None or source.name in probe.info.standardized:
            return None
        twins += [len(twins) + twin for twin in source.flip]
    return twins


def into_frame(points: np.ndarray, place: Placement) -> np.ndarray:
    """``(..., 2)`` image points as complex numbers, where a placement is upright and of side 1."""
    return (as_complex(points) - complex(place.x, place.y)) / frame_step(place)


def out_of_frame(points: np.ndarray, place: Placement) -> np.ndarray:
    """The inverse of :func:`into_frame`."""
    return as_pairs(points * frame_step(place) + complex(place.x, place.y))


def frame_step(place: Placement) -> complex:
    """The image's step for a step of 1 to the right in a placement's frame."""
    return complex(place.side * np.exp(1j * np.radians(place.roll)))
