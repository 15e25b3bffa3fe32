"""Write a markup's definition from its labels, with the parts named by a model's 68 points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import spread, with_images
from mmdvln.markups import Markup, SidePoints, get_markup
from mmdvln.workflows.adapt.mixing import as_complex
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.adapt.symmetry import faces_both_ways, find_flip

_MOST_FACES = 300
_PROFILE_YAW = 35.0  # The pose of a full profile reads low, at 55 to 65 degrees.
# Distances over the face's side. Markups agree closely on eyes and lips, and loosely on the rest.
_CLOSE, _LOOSE = 0.05, 0.11


class Description(NamedTuple):
    """A markup, and the clearest of its faces to draw it on."""

    markup: Markup
    example: LabelledFace


def describe_markup(
    faces: Sequence[LabelledFace], name: str, probe: Probe, fit: Sequence[float]
) -> Description:
    """Rename the faces' markup. If it has no flip map, fill in all that it leaves unset."""
    faces = spread(faces, _MOST_FACES)
    seen = [probe.sight(image, face.points, fit) for face, image in with_images(faces)]
    labels = np.array([face.points for face in faces])
    yaws = np.array([abs(one.face.pose.yaw) if one.face.pose else 0 for one in seen])
    frontal = np.argsort(yaws)[: max(len(faces) // 2, 30)]

    markup = replace(faces[0].markup, name=name)
    if markup.flip is None:
        flip = None if markup.profile else find_flip(labels[frontal])
        turned = faces_both_ways(labels) or np.median(yaws) > _PROFILE_YAW
        profile = markup.profile or bool(flip is None and turned)
        flip = tuple(range(markup.num_points)) if profile else flip
        fields: dict[str, Any] = {}
        if seen[0].face.markup == "ibug68":
            chosen = slice(None) if profile else frontal
            guides = np.array([one.face.points for one in seen])[chosen]
            sides = np.array([one.place.side for one in seen])[chosen, None]
            fields = _meanings(
                as_complex(labels[chosen]) / sides, as_complex(guides) / sides, flip, profile
            )
        unset = {key: value for key, value in fields.items() if not getattr(markup, key)}
        markup = replace(markup, flip=flip, profile=profile, **unset)

    def clarity(index: int) -> tuple[int, float]:
        score = float(seen[index].face.scores.mean()) - (not markup.profile) * yaws[index] / 90
        return faces[index].visible.sum(), score + 0.1 * np.log(min(seen[index].place.side, 500))

    return Description(markup, faces[max(range(len(faces)), key=clarity)])


def _meanings(
    labels: np.ndarray, guides: np.ndarray, flip: Sequence[int] | None, profile: bool
) -> dict[str, Any]:
    """A markup's descriptive fields, from ``(N, K)`` labels and the same faces' 68 points."""
    twins = np.array(flip or range(labels.shape[1]))
    parts = _parts(labels, guides, twins, profile)
    fields: dict[str, Any] = {"parts": parts, "lines": _lines(labels, parts)}

    def having(*words: str) -> tuple[int, ...]:
        points = [i for key, part in parts.items() if key.endswith(words) for i in part]
        return tuple(sorted({*points, *twins[points].tolist()}))

    top, bottom, front = having("eye", "brow"), having("lips"), having("nose")
    if top and bottom and front:
        fields["side_points"] = SidePoints(top, bottom, front, having("jaw") or top + bottom)
    if profile:
        return fields

    def nearest(*indices: int) -> tuple[int, ...]:
        distances = [_typical(abs(labels - guides[:, [index]])) for index in indices]
        found = tuple(int(apart.argmin()) for apart in distances if apart.min() < _CLOSE)
        if len(found) == 2 and twins[found[0]] != found[0]:
            found = found[0], int(twins[found[0]])
        return found if len(set(found)) == len(indices) else ()

    if "right_eye" in parts and "left_eye" in parts:
        fields["pupils"] = parts["right_eye"], parts["left_eye"]
        fields["eye_corners"] = nearest(36, 45) or None
        if (nose := nearest(30) or nearest(33)) and (mouth := nearest(48, 54)):
            fields["five"] = *fields["pupils"], nose, mouth[:1], mouth[1:]
    fields["inner"] = having("eye", "brow", "nose", "lips") or None
    return fields


def _parts(
    labels: np.ndarray, guides: np.ndarray, twins: np.ndarray, profile: bool
) -> dict[str, tuple[int, ...]]:
    """Give each point the part whose outline it keeps nearest to, if any is near."""
    ibug = get_markup("ibug68")
    distances: dict[str, np.ndarray] = {}
    for name, members in ibug.parts.items():
        links = [
            link
            for line in ibug.lines
            if line[0] in members
            for link in zip(line, line[1:], strict=False)
        ]
        key = name.removeprefix("left_").removeprefix("right_") if profile else name
        for first, second in links:
            start, step = guides[:, [first]], guides[:, [second]] - guides[:, [first]]
            along = ((labels - start) / (step + 1e-9)).real.clip(0, 1)
            distances[key] = np.minimum(
                abs(start + along * step - labels), distances.get(key, np.inf)
            )
    names = list(distances)
    reach = np.array([_CLOSE if name.endswith(("eye", "lips")) else _LOOSE for name in names])
    typical = np.array([_typical(distances[name]) for name in names])
    if (twins != np.arange(len(twins))).any():  # Twins get twin parts.
        mirrored = [tuple(sorted(np.take(ibug.flip or (), ibug.parts[name]))) for name in names]
        others = [list(ibug.parts.values()).index(members) for members in mirrored]
        typical = (typical + typical[others][:, twins]) / 2
    owners = np.where((reach > typical.T).any(axis=1), typical.argmin(axis=0), -1)
    parts = {name: tuple(np.flatnonzero(owners == i).tolist()) for i, name in enumerate(names)}
    return {name: members for name, members in parts.items() if members}


def _lines(labels: np.ndarray, parts: dict[str, tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
    """Join a part's points whose numbers follow each other, unless they are far apart."""

    def gap(start: int, end: int) -> float:
        return float(_typical(abs(labels[:, [start]] - labels[:, [end]]))[0])

    lines, to_next = [], _typical(abs(np.diff(labels, axis=1)))
    for name, members in parts.items():
        steps = {i: to_next[i] for i in set(members) & {member - 1 for member in members}}
        limit = 2.2 * np.median(list(steps.values()) or 0)
        runs: list[list[int]] = []
        for index in members:
            if steps.get(index - 1, np.inf) <= limit:
                runs[-1].append(index)
            else:
                runs.append([index])
        for run in (run for run in runs if len(run) > 2):
            closed = name.endswith(("eye", "lips", "brow")) and gap(run[0], run[-1]) <= limit
            lines.append((*run, run[0]) if closed and len(run) > 3 else tuple(run))
    return tuple(lines)


def _typical(distances: np.ndarray) -> np.ndarray:
    """Each column's median; infinite for a point that no face labels."""
    return np.ma.median(np.ma.masked_invalid(distances), axis=0).filled(np.inf)
