"""The parts that a ``MultiMarkupRegressionHead`` is given, from its config's keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType
from torch import nn

from mmdvln.models.heads.auxiliary import MapLoss, ScoreLoss, ShapeLoss
from mmdvln.models.heads.point_sampler import PointSampler
from mmdvln.models.heads.readouts import read_spatial
from mmdvln.models.heads.whole_face import WholeFace


def build_parts(
    regressors: Any,
    in_channels: int,
    score_distance: float,
    *,
    score_weight: float = 0.01,
    map_weight: float = 0.002,
    eye_weight: float = 0.0,
    expression_weight: float = 0.0,
    auxiliary_losses: Sequence[ConfigType] = (),
    depth: Sequence[str] = (),
    quality: bool = False,
    part_weights: Mapping[str, float] | None = None,
    most_points: Mapping[str, int] | None = None,
) -> tuple[PointSampler, nn.ModuleList, WholeFace | None]:
    """Build a head's point sampler, its losses beside Eq. 1, and its depth and quality outputs.

    Each keyword is a key of the head's config. ``score_weight=0`` leaves the paper's loss alone.

    Args:
        score_weight: The weight of the loss that teaches the scores.
        map_weight: The weight of a cross-entropy that keeps the spatial read-out's maps sharp.
        eye_weight: The weight of a loss on each eye's shape, its iris included, apart from its
            place. Blinks and the gaze move points by less than their usual error.
        expression_weight: The same for the lips, and for each brow beside its eye.
        auxiliary_losses: Configs of more losses: your own registered subclasses of
            ``mmdvln.models.heads.auxiliary.AuxiliaryLoss``.
        depth: The markups that also learn depth, from the faces whose labels have it.
        quality: Learn whether a crop holds a face that is fitted well. ``LoseFace`` gives it the
            crops that do not.
        part_weights: Weights in the loss for parts of the face by name, such as
            ``dict(left_pupil=8)``, in every markup that has them.
        most_points: By markup, how many of its points a step on a CPU trains, drawn by their
            weights. A dense markup otherwise costs more than a small backbone.
    """
    regressors.check_names("most_points", most_points or {})
    sampler = PointSampler(part_weights or {}, most_points or {})

    has_maps = any(regressor.readout is read_spatial for regressor in regressors.values())
    built_in = (
        ScoreLoss(score_weight, score_distance),
        MapLoss(map_weight if has_maps else 0),
        ShapeLoss(eye_weight, "eyes"),
        ShapeLoss(expression_weight, "expression"),
    )
    losses = nn.ModuleList(loss for loss in built_in if loss.loss_weight)
    losses.extend(map(MODELS.build, auxiliary_losses))

    depth = [name for name in depth if name in regressors or name not in regressors.optional_names]
    if unknown := sorted(set(depth) - set(regressors)):
        raise ValueError(f"depth names {unknown}, not among {list(regressors)}")
    counts = {name: regressors[name].markup.num_points for name in depth}
    return sampler, losses, WholeFace(in_channels, counts, quality) if depth or quality else None
