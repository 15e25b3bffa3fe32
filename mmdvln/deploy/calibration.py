"""Turn each markup's scores into chances, by Platt scaling on validation faces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit

from mmdvln.deploy.crops import Crop, as_inputs
from mmdvln.models import DANet
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.scoring import calibration

_IDENTITY = np.array([1.0, 0.0])
_BATCH = 16
# A face's points err together, so however many it has, they count as at most this many trials.
_TRIALS_PER_FACE = 8
_PRIOR = calibration.Prior(slope=1, slope_spread=1, intercept_spread=1, least_slope=0.1)


class Calibration(NamedTuple):
    """One markup's fit, the share of its points that were ``near``, and the mean scores."""

    faces: int
    slope: float
    intercept: float
    near: float
    before: float
    after: float


def calibrate(model: DANet, info: ModelInfo, crops: Sequence[Crop]) -> dict[str, Calibration]:
    """Fit, in place, the ``calibration`` of each regressor whose markup is among the crops."""
    fits = {}
    for markup in () if info.codec else info.markups:  # A codec's scores stay MMPose's.
        own = [crop for crop in crops if crop.markup == markup.name]
        if not own:
            continue
        stored = model.head.regressors[markup.name].calibration
        stored.copy_(torch.from_numpy(_IDENTITY))
        errors, scores = _predict(model, info, own)
        labelled = np.isfinite([crop.points[:, 0] for crop in own])
        logits = logit(scores[labelled].astype(np.float64).clip(1e-7, 1 - 1e-7))
        near = errors[labelled] <= model.head.score_distance
        slope, intercept = fit_platt(logits, near, len(own))
        stored.copy_(torch.tensor([slope, intercept]))
        means = near.mean(), expit(logits).mean(), expit(slope * logits + intercept).mean()
        fits[markup.name] = Calibration(len(own), slope, intercept, *map(float, means))
    return fits


def fit_platt(logits: np.ndarray, near: np.ndarray, faces: int) -> tuple[float, float]:
    """The slope and intercept under which ``logits`` best predict ``near``."""
    weight = min(1.0, _TRIALS_PER_FACE * faces / len(logits))
    slope, (intercept,) = calibration.fit_platt(logits[:, None], near[:, None], weight, _PRIOR)
    return slope, float(intercept)


@torch.no_grad()
def _predict(model: DANet, info: ModelInfo, crops: Sequence[Crop]) -> tuple[np.ndarray, np.ndarray]:
    """``(N, K)`` errors and scores of faces in one markup. An arbiter decides for each."""
    rows, span = torch.tensor(info.rows(crops[0].markup)), Cropper(info).span
    errors, scores = [], []
    for start in range(0, len(crops), _BATCH):
        batch = crops[start : start + _BATCH]
        inputs = as_inputs(model, info, [crop.image for crop in batch])
        points, scored = (x.numpy() for x in model.read_points(inputs, model.head, rows)[:2])
        errors += [c.errors(found * span) for c, found in zip(batch, points, strict=True)]
        scores.append(scored)
    return np.array(errors), np.concatenate(scores)
