"""Label faces in another markup, from the image and from the labels that they have.

The model places both markups. Where it misses the given labels, it is likely to miss the new
points nearby in the same way, so that miss is carried over by a Gaussian process.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.custom.adapting import FEWEST_FACES, MOST_POINTS
from mmdvln.custom.describing import describe_markup
from mmdvln.custom.examples import frame_step, gather, into_frame
from mmdvln.custom.mixing import Mixing, as_pairs, learn
from mmdvln.custom.probe import Probe, around, with_images
from mmdvln.custom.sets import spread
from mmdvln.formats.faces import LabelledFace

_VIEWS = 3
_MIXING_FACES = 400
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
    markup, source = probe.info.markup(target), faces[0].markup
    fit, rng = probe.box_fit(faces), np.random.default_rng(0)
    names, mixing = _source_reader(faces, probe, fit) if use_labels else ([], None)
    if mixing and not source.lines:  # Its outlines tell which way each point is free to slide.
        source = describe_markup(faces, source.name, probe, fit).markup
    links = np.array([pair for line in source.lines for pair in zip(line, line[1:], strict=False)])
    relabelled = []
    for face, image in with_images(faces, "Relabelling"):
        place = probe.sight(image, face.points, fit).place
        found = probe.read(image, around(place, _VIEWS, rng), [target, *names])[0].mean(axis=0)
        points, known = np.split(into_frame(found, place), [markup.num_points])
        if use_labels:
            expected = mixing(known) if mixing else known
            points = points + _carry(expected, into_frame(face.points, place), points, links)
        points = as_pairs(points * frame_step(place) + complex(place.x, place.y))
        visible = np.ones(markup.num_points, bool)
        changes = {"markup": markup, "visible": visible, "model_labelled": True}
        relabelled.append(replace(face, points=points.astype(np.float32), **changes))  # type: ignore[arg-type]
    return relabelled


def _source_reader(
    faces: Sequence[LabelledFace], probe: Probe, fit: Sequence[float]
) -> tuple[list[str], Mixing | None]:
    """The model's markups that give the faces' own, and for one that it lacks, their mixing."""
    markup = faces[0].markup
    if any((m.name, m.num_points) == (markup.name, markup.num_points) for m in probe.info.markups):
        return [markup.name], None
    if len({face.image for face in faces}) < FEWEST_FACES or markup.num_points > MOST_POINTS:
        raise ValueError(
            f"The model does not know {markup.name}, and learning it takes {FEWEST_FACES} photos "
            f"and at most {MOST_POINTS} points. Name the labels' markup with --from-markup, or "
            "pass --image-only."
        )
    names = probe.sources(markup.profile)
    examples = gather(probe, spread(faces, _MIXING_FACES), names, fit, 2).examples
    return names, learn(examples, 200, names[0] in probe.info.standardized)[0]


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

    count = len(places)
    system = np.kron(kernel(places) + np.eye(count), np.eye(2)).reshape(count, 2, count, 2)
    system[range(count), :, range(count)] += _SLIDE * slides[:, :, None] * slides[:, None]
    pulls = np.linalg.solve(system.reshape(2 * count, -1), as_pairs(misses).ravel())
    return kernel(targets) @ pulls.reshape(-1, 2) @ np.array([1, 1j])
