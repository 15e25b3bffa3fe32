"""How a model that was trained on its dataset's own boxes wants a face framed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.deploy.crops import Crop
from mmdvln.geometry import Placement, measure_fit, tight_box
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.metadata import ModelInfo


def measure_framing(info: ModelInfo, crops: Sequence[Crop]) -> ModelInfo:
    """Set the padding and the box fits that lead from a face's tight box to crops like these.

    The runtime knows only the box around the points. MMPose's datasets bring boxes of their own,
    whose size and place differ from one set to the next. A model of anything but faces is given
    such boxes, so it keeps its padding, and its fits serve only to follow its own points.
    """
    cropper = Cropper(info)
    x, y = cropper.centre.tolist()
    fits, whole_crop = {}, Placement(x, y, float(cropper.span.min()))
    for name in dict.fromkeys(crop.markup for crop in crops):
        boxes = [tight_box(crop.points) for crop in crops if crop.markup == name]
        fits[name] = np.array(measure_fit(boxes, [whole_crop] * len(boxes)))
    if not fits:
        return info
    padding = float(fits.get(info.default_markup, next(iter(fits.values())))[2])
    padding = info.padding if info.not_faces else padding
    box_fits = {name: (fit / (1, 1, padding)).round(4).tolist() for name, fit in fits.items()}
    return replace(info, padding=round(padding, 4), box_fits={**box_fits, **info.box_fits})
