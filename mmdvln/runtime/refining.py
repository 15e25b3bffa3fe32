"""Fit faces from a caller's boxes: in one pass where a box is tight, and otherwise in several."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mmdvln.geometry import Placement, tight_box
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.query import Estimate, Query

# A box agrees with its fit if their centres are within this share of the side, and their sides
# within twice that. The validation faces' tight boxes reach 0.08, and 14% for the sides.
_AGREEMENT = 0.1
# A network that sees no face draws one that fills the crop, and so agrees with any box.
_LOST, _FOUND = 0.35, 0.6  # A learned quality, and a trust.


def fit_boxes(
    locator: Locator,
    images: Sequence[np.ndarray],
    boxes: Sequence[Placement],
    crops: Sequence[Placement],
    refine: bool | None,
) -> list[Estimate]:
    """Each box's fit.

    Args:
        boxes: The boxes as they were given.
        crops: The same after the markup's box fit, which is right if they are tight.
        refine: As for ``Landmarker``.
    """
    query, info = locator.query, locator.model.info
    if refine:
        return locator.search(images, boxes, loose=True)
    estimates = locator.once(images, crops)
    # Without a box fit, nothing says how one of MMPose's own models wants its points framed.
    if refine is not None or not query.is_face or (info.affine and not query.box_fit):
        return estimates
    starts = {}
    for index, (box, crop, estimate) in enumerate(zip(boxes, crops, estimates, strict=True)):
        lost = estimate.quality is not None and estimate.quality < _LOST
        if lost and (found := _seek(locator, images[index], box, crop)):
            estimates[index] = found
        elif not _agrees(query, crop, estimate):
            # A rough box may be around a small markup's points, or around the whole face.
            side = query.placement(estimate.points).side
            starts[index] = min(box, crop, key=lambda start: abs(math.log(start.side / side)))
    refined = locator.search([images[i] for i in starts], list(starts.values()), loose=True)
    for index, estimate in zip(starts, refined, strict=True):
        estimates[index] = estimate
    return estimates


def _seek(locator: Locator, image: np.ndarray, *starts: Placement) -> Estimate | None:
    """The best fit from any of these starts, if it is clearly a face."""
    places, trust = list(dict.fromkeys(starts)), locator.query.trust
    best = max(locator.search([image] * len(places), places, loose=True), key=trust)
    return best if trust(best) >= _FOUND else None


def _agrees(query: Query, crop: Placement, estimate: Estimate) -> bool:
    """Whether a crop is the one for its own points' tight box, or the one that refining seeks."""
    own = query.cropper.place(tight_box(estimate.points[: query.count]), query.box_fit)
    return crop.near(own, _AGREEMENT) or crop.near(query.placement(estimate.points), _AGREEMENT)
