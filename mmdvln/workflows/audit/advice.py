"""What the sets' measurements suggest for training."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mmdvln.runtime.face import FRONT_DEGREES
from mmdvln.workflows.adapt.project import suggest_shares
from mmdvln.workflows.audit.survey import Survey

# For each measure: what a hard face is called, and the test for one.
_HARD = {
    "yaw": ("turned faces", lambda yaw: abs(yaw) > FRONT_DEGREES),
    "roll": ("tilted heads", lambda roll: abs(roll) > 15),
    "mouth": ("open mouths", lambda gap: gap > 0.08),
}
_SMALL_FACE = 64


def facing_shares(survey: Survey) -> tuple[float, float, float]:
    """The shares of faces that look to the image's left, to the front and to its right."""
    yaw = survey.measures["yaw"]
    left, right = float(np.mean(yaw < -FRONT_DEGREES)), float(np.mean(yaw > FRONT_DEGREES))
    return left, 1 - left - right, right


def advise(surveys: Sequence[Survey]) -> Iterator[str]:
    """Sentences on shares, on what one set can lend another, and on standardizing."""
    names = [survey.labelled.name for survey in surveys]
    if len(surveys) > 1:
        shares = suggest_shares([len(survey.labelled.learnable) for survey in surveys])
        by_name = dict(zip(names, shares, strict=True))
        yield (
            f"Start from shares={by_name}, which follow the square root of "
            "each set's size. Then double the share of the set whose markup you need."
        )
    else:
        yield "One set needs no shares. Inspect it beside others to see what they could lend it."
    for key, (words, is_hard) in _HARD.items():
        hard = [float(np.mean(is_hard(survey.measures[key]))) for survey in surveys]
        richest = int(np.argmax(hard))
        poor = [name for name, share in zip(names, hard, strict=True) if share < hard[richest] / 3]
        if hard[richest] < 0.03:
            yield f"Under 3% of any set are {words}, so a model will be weak on them."
        elif poor:
            yield (
                f"{hard[richest]:.0%} of {names[richest]} are {words}, over three times the share "
                f"in {', '.join(poor)}. Training together lends them those, with no relabelling."
            )
    for name, survey in zip(names, surveys, strict=True):
        yield from _on_one_set(name, survey)


def _on_one_set(name: str, survey: Survey) -> Iterator[str]:
    left, _, right = facing_shares(survey)
    if survey.markup.flip is None:
        yield f"{name} has no flip map, so it can be neither mirrored nor standardized."
    elif survey.markup.profile:
        yield (
            f"Standardize {name} if training must be short: {left:.0%} of its faces look left and "
            f"{right:.0%} right. FlipStandardizeTransform turns them one way, and a CD-Net decides "
            "when to mirror. In a full run, mirror augmentation alone is as accurate."
        )
    else:
        uneven = abs(left - right) > 0.1 and max(left, right) > 2 * min(left, right)
        reason = (
            f"{left:.0%} look left and {right:.0%} right, which mirror augmentation evens out"
            if uneven
            else "its left and right are in balance"
        )
        yield f"Do not standardize {name}: its markup covers both sides, and {reason}."
    if (small := np.mean(survey.measures["size"] < _SMALL_FACE)) > 0.25:
        yield f"{small:.0%} of {name} are under {_SMALL_FACE} px, and teach little fine detail."
