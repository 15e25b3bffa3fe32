"""Read from a config and its model what the exported file must say about itself."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmpose.registry import TRANSFORMS

from mmdvln.datasets import CropFace
from mmdvln.datasets.face_dataset import combined_fit
from mmdvln.deploy.decoding import count_points
from mmdvln.deploy.host_markups import not_faces, plain_head_markup, set_markup
from mmdvln.dvln import FlipArbiter, MultiMarkupRegressionHead
from mmdvln.geometry import plain_size, width_height
from mmdvln.markups import Markup
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.provenance import Provenance
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.settings.tree import LOADERS, dataset_of, decoding_head, is_ours, kind, nodes, parts_of

STANDARDIZE = "FlipStandardizeTransform"
_SCORE_DISTANCE = 0.02  # For a head that has none. A markup that is adapted from it uses this.


def describe(
    config: Config,
    model: Any,
    one_pass: bool = False,
    name: str | None = None,
    provenance: Provenance | None = None,
) -> ModelInfo:
    """The metadata. ``name`` defaults to the config's, and the terms are ``provenance``'s."""
    if one_pass and not isinstance(model, FlipArbiter):
        raise ValueError(f"{config.filename}: --one-pass is for a FlipArbiter, and this has none")
    crop, affine = _test_crop(config)
    decoder = decoding_head(config.model.head).get("decoder") or {}
    size = plain_size(decoder.get("input_size", crop.size))
    if crop.size != size:
        raise ValueError(
            f"{config.filename}: its test pipeline crops {crop.size} px, but its model takes {size}"
        )
    given = config.model.get("data_preprocessor") or {}
    swapped = given.get("bgr_to_rgb") or given.get("rgb_to_bgr")
    channels = 1 if crop.grey else 3
    decision = ("caller" if one_pass else "graph") if isinstance(model, FlipArbiter) else None
    card, provenance = config.get("model_card") or {}, provenance or Provenance()
    head, own = model.head, isinstance(model.head, MultiMarkupRegressionHead)
    if isinstance(head, MarkupHead):
        markups, default = head.table.markups, head.markup()
    else:
        with torch.no_grad():
            feats = model.extract_feat(torch.zeros(1, channels, *width_height(size)[::-1]))
            default = plain_head_markup(config, model, count_points(head, feats))
        markups = (default,)
    names, extras = [markup.name for markup in markups], head.extras if own else []
    standardized = _standardized(config, model, markups)
    offsets = {m.name: head.mirror_offsets(m) for m in markups} if own and one_pass else {}
    box_fits = {name: fit for name, fit in _box_fits(config).items() if name in names}
    return ModelInfo(
        name=name or card.get("name") or Path(config.filename).stem,
        licence=provenance.terms,
        markups=markups,
        default_markup=default.name,
        input_size=size,
        padding=crop.padding,
        colour="grey" if crop.grey else "rgb" if swapped else "bgr",
        mean=given.get("mean") or (0.0,) * channels,
        std=given.get("std") or (1.0,) * channels,
        score_distance=card.get("score_distance", head.score_distance if own else _SCORE_DISTANCE),
        standardized=standardized,
        decision=decision,
        mirror_offsets={
            k: v.tolist() for k, v in offsets.items() if v is not None and k in standardized
        },
        box_fits={**box_fits, **(card.get("box_fits") or {})},
        depth=tuple(head.whole_face.depth) if "depth" in extras else (),
        quality="quality" in extras,
        pose_fit=card.get("pose_fit"),
        guide_fits={k: v for k, v in card.get("guide_fits", {}).items() if k in names},
        affine=affine,
        codec=None if own else kind(decoder),
        not_faces=tuple(card["not_faces"]) if "not_faces" in card else not_faces(markups),
        trained_on=provenance.trained_on,
    )


def find_step(config: Config, loader: str, step: str) -> dict[str, Any] | None:
    """The config of the first transform of that type in a loader's pipeline."""
    return next(nodes(dataset_of(config, loader).get("pipeline"), step), None)


def _test_crop(config: Config) -> tuple[Any, str | None]:
    """The test pipeline's size, padding and colour as a ``CropFace``, and its ``affine``."""
    if step := find_step(config, "test_dataloader", "CropFace"):
        return TRANSFORMS.build(step), None
    if step := find_step(config, "test_dataloader", "TopdownAffine"):
        boxing = find_step(config, "test_dataloader", "GetBBoxCenterScale") or {"padding": 1.0}
        crop = CropFace(step["input_size"], boxing.get("padding", 1.25))
        return crop, "udp" if step.get("use_udp") else "topdown"
    raise ValueError(
        f"{config.filename}: its test pipeline needs a CropFace or a TopdownAffine to be exported"
    )


def _box_fits(config: Config) -> dict[str, list[float]]:
    """By markup, how the config's sets correct their tight boxes, which a caller must do too."""
    fits: dict[str, list[float]] = {}
    for loader in LOADERS:
        dataset = dataset_of(config, loader)
        for part in ({**dataset, **part} for part in parts_of(dataset) if is_ours(part)):
            if fit := combined_fit(part.get("box_scale", 1.0), part.get("box_fit")):
                if (markup := set_markup(part)) is None:
                    raise ValueError(
                        f"{part['data_root']} is missing, so the markup that its box_scale or "
                        "box_fit is for is unknown. Give that set its markup in the config."
                    )
                fits.setdefault(markup.name, fit)
    return fits


def _standardized(config: Config, model: Any, markups: Sequence[Markup]) -> dict[str, str]:
    if isinstance(model, FlipArbiter):
        return {markup.name: model.side for markup in markups if model.is_standardized(markup)}
    step = find_step(config, "train_dataloader", STANDARDIZE)
    if step is None:
        return {}
    turn = TRANSFORMS.build(step)
    return {
        markup.name: "right" if turn.sign > 0 else "left"
        for markup in markups
        if markup.flip and (turn.markups is None or markup.name in turn.markups)
    }
