"""Score a model's answers, or another tool's, against labelled faces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.geometry import fit_box, tight_box
from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import with_images
from mmdvln.markups import Markup
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.model import shipped_with
from mmdvln.runtime.query import OUTLINE_POINTS
from mmdvln.scoring import summary
from mmdvln.scoring.errors_file import DatasetErrors
from mmdvln.scoring.matching import nearest
from mmdvln.scoring.measures import mean_error
from mmdvln.scoring.records import FaceRecord, parts_of

Answers = Sequence[np.ndarray | None]


def model_markup(find: Landmarker, labels: Markup) -> Markup:
    """The model's markup for some labels: by name, or for anonymous ones the only one that fits."""
    fitting = [m for m in find.info.markups if m.num_points == labels.num_points]
    named = [m for m in fitting if m.name == labels.name or labels.anonymous]
    if len(named) == 1:
        return named[0]
    if fitting:
        advice = f"say which they follow with --markup: {', '.join(m.name for m in fitting)}"
    else:
        advice = "it has no markup of that many points, so teach it with `mmdvln adapt`"
    advice += shipped_with(labels.name)
    raise ValueError(f"The labels are {labels}, and the model is {find.info.name}; {advice}")


def answer(find: Landmarker, faces: Sequence[LabelledFace], detect: bool) -> Answers:
    """Each face's points from its labels' box, or with ``detect`` from the image alone."""
    name = faces[0].markup.name
    answers: list[np.ndarray | None] = []
    path, found = None, []
    # Five points make a box of half the face. If the model has no fit for it, refining mends it.
    query = find.locator(name).query
    partial = query.is_face and query.count < OUTLINE_POINTS and name not in find.info.box_fits
    for face, image in with_images(faces, "Predicting"):
        if not detect:
            box = tight_box(face.points)
            box = fit_box(box, (0, 0, 2)) if partial else box
            if not query.is_face:  # Its network was trained on the labels' own boxes.
                box = np.array(face.box or query.untight(box))
            answers.append(find(image, [box], name, refine=partial)[0].points)
            continue
        if face.image != path:
            path, found = face.image, [one.points for one in find(image, markup=name)]
        match = nearest([face.points], found)
        answers.append(found[match[0]] if match else None)
    return answers


def score(
    name: str, faces: Sequence[LabelledFace], answers: Answers
) -> tuple[DatasetErrors, dict[str, float]]:
    """Every face's errors, and their summary.

    A face without an answer counts as a failure, and in ``missed``. The means leave it out.
    """
    nowhere = np.full_like(faces[0].points, np.nan)
    records = [
        FaceRecord(
            dataset=name,
            subset=face.subset,
            image=str(face.image),
            markup=face.markup,
            truth=face.points,
            predicted=nowhere if points is None else points,
            box=tight_box(face.points),
        )
        for face, points in zip(faces, answers, strict=True)
    ]
    errors = summary.measure(records)
    missed = np.isinf(errors.errors["box_diagonal"])
    found = {key: np.where(np.isinf(e), np.nan, e) for key, e in errors.errors.items()}
    means = summary.summarize(name, replace(errors, errors=found))
    metrics = summary.summarize(name, errors)
    metrics |= {key: v for key, v in means.items() if not key.endswith(("/auc", "/failure_rate"))}
    for key, mask in parts_of(name, errors.subsets):
        metrics[f"{key}/missed"] = mean_error(missed[mask])
    return errors, metrics
