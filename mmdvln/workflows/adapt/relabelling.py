"""Label faces in another markup, from the image and from the labels that they have.

The model places both markups. Where it misses the given labels, it is likely to miss the new
points nearby in the same way, so that miss is carried over by a Gaussian process.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import spread, with_images
from mmdvln.workflows.adapt.learning import (
    FEWEST_FACES,
    MOST_POINTS,
    SAMPLE_FACES,
    can_learn,
    into_frame,
    learn_markup,
    out_of_frame,
)
from mmdvln.workflows.adapt.mixing import as_pairs
from mmdvln.workflows.adapt.probe import Probe, around

_VIEWS = 3
# The miss's variance at two reaches over the face's side, against 1 for the labels' own noise.
_KERNEL = ((0.04, 0.25), (0.12, 0.08))
_SLIDE = 10.0  # the noise along an outline, where two markups' points need not move together


def relabel(
    faces: Sequence[LabelledFace], target: str, probe: Probe, use_labels: bool = True
) -> list[LabelledFace]:
    """The faces in the model's markup ``target``, marked as model-labelled.

    Args:
        use_labels: Without it the labels only say where each face is.
    """
    markup, source = probe.model.markup(target), faces[0].markup
    names, mixing, rng = [source.name] * use_labels, None, np.random.default_rng(0)
    if not use_labels or probe.knows(source):
        fit = probe.box_fit(faces)
    elif can_learn(faces):
        learned = learn_markup(spread(faces, SAMPLE_FACES), probe, source.name)
        fit, names, mixing = learned.fit, learned.names, learned.mixing
        source = learned.markup  # Its outlines tell which way each point is free to slide.
    else:
        raise ValueError(
            f"The model does not know {source.name}, and learning it takes {FEWEST_FACES} photos "
            f"and at most {MOST_POINTS} points. Name the labels' markup with --from-markup, or "
            "pass --image-only."
        )
    links = np.array([pair for line in source.lines for pair in zip(line, line[1:], strict=False)])
    relabelled = []
    for face, image in with_images(faces, "Relabelling"):
        place = probe.sight(image, face.points, fit).place
        found = probe.read(image, around(place, _VIEWS, rng), [target, *names])[0].mean(axis=0)
        points, known = np.split(into_frame(found, place), [markup.num_points])
        if use_labels:
            expected = mixing(known) if mixing else known
            points = points + _carry(expected, into_frame(face.points, place), points, links)
        relabelled.append(
            replace(
                face,
                points=out_of_frame(points, place).astype(np.float32),
                visible=np.ones(markup.num_points, bool),
                markup=markup,
                model_labelled=True,
                scores=None,
                depth=None,
            )
        )
    return relabelled


def _carry(
    expected: np.ndarray, labels: np.ndarray, targets: np.ndarray, links: np.ndarray
) -> np.ndarray:
    """The shift of each target that the misses ``labels - expected`` imply."""
    tangents = np.zeros(len(labels), complex)
    for ends in links.T if len(links) else ():
        np.add.at(tangents, ends, np.exp(1j * np.angle(np.diff(expected[links])[:, 0])))
    known = np.isfinite(labels)
    places, misses, tangents = expected[known], (labels - expected)[known], tangents[known]
    # Two unit steps add up to 2 on a straight line, and to less at a corner or an end.
    slides = as_pairs(np.exp(1j * np.angle(tangents))) * (abs(tangents) - 1).clip(0)[:, None] ** 4

    def kernel(one: np.ndarray) -> np.ndarray:
        apart = abs(one[:, None] - places)
        return np.sum([size * np.exp(-0.5 * (apart / reach) ** 2) for reach, size in _KERNEL], 0)

    # The Gaussian process's posterior mean, with x and y solved together for the sliding noise.
    count = len(places)
    system = np.kron(kernel(places) + np.eye(count), np.eye(2)).reshape(count, 2, count, 2)
    system[range(count), :, range(count)] += _SLIDE * slides[:, :, None] * slides[:, None]
    pulls = np.linalg.solve(system.reshape(2 * count, -1), as_pairs(misses).ravel())
    return kernel(targets) @ pulls.reshape(-1, 2) @ np.array([1, 1j])
