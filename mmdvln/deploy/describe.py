"""Read from a config and its model what the exported file must say about itself."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmpose.registry import TRANSFORMS

from mmdvln.datasets import CropFace
from mmdvln.datasets.face_dataset import combined_fit
from mmdvln.datasets.metainfo import as_markup, found_in
from mmdvln.dvln import FlipArbiter
from mmdvln.models import DANet
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.settings.tree import LOADERS, dataset_of, is_ours, nodes, parts_of

STANDARDIZE = "FlipStandardizeTransform"
_READER_KEYS = ("layout", "ann_file", "images", "profile", "skip_broken")


def describe(
    config: Config,
    model: DANet,
    one_pass: bool = False,
    name: str | None = None,
    licence: str | None = None,
) -> ModelInfo:
    """The metadata. ``name`` and ``licence`` default to those in the config's ``model_card``."""
    if one_pass and not isinstance(model, FlipArbiter):
        raise ValueError(f"{config.filename}: --one-pass is for a FlipArbiter, and this has none")
    crop = _test_crop(config)
    if crop.size != model.input_size:
        raise ValueError(
            f"{config.filename}: its test pipeline crops {crop.size} px, "
            f"but its model takes {model.input_size}"
        )
    given = config.model.get("data_preprocessor") or {}
    swapped = given.get("bgr_to_rgb") or given.get("rgb_to_bgr")
    channels = 1 if crop.grey else 3
    decision = ("caller" if one_pass else "graph") if isinstance(model, FlipArbiter) else None
    card = config.get("model_card") or {}
    return ModelInfo(
        name=name or card.get("name") or Path(config.filename).stem,
        licence=licence or card.get("licence") or "unstated",
        markups=model.head.table.markups,
        default_markup=model.head.markup().name,
        input_size=crop.size,
        padding=crop.padding,
        colour="grey" if crop.grey else "rgb" if swapped else "bgr",
        mean=given.get("mean") or (0.0,) * channels,
        std=given.get("std") or (1.0,) * channels,
        score_distance=model.head.score_distance,
        standardized=_standardized(config, model),
        decision=decision,
        mirror_offsets=_mirror_offsets(model) if one_pass else {},
        box_fits={**_box_fits(config, model), **(card.get("box_fits") or {})},
        depth=tuple(model.head.whole_face.depth) if "depth" in model.head.extras else (),
        quality="quality" in model.head.extras,
        pose_fit=card.get("pose_fit"),
        guide_fits={
            k: v for k, v in card.get("guide_fits", {}).items() if k in model.head.regressors
        },
    )


def find_step(config: Config, loader: str, kind: str) -> dict[str, Any] | None:
    """The config of the first transform of that type in a loader's pipeline."""
    return next(nodes(dataset_of(config, loader).get("pipeline"), kind), None)


def _test_crop(config: Config) -> Any:
    """The ``CropFace`` of the test pipeline, or the one that cuts as its ``TopdownAffine`` does."""
    if step := find_step(config, "test_dataloader", "CropFace"):
        return TRANSFORMS.build(step)
    if step := find_step(config, "test_dataloader", "TopdownAffine"):
        boxing = find_step(config, "test_dataloader", "GetBBoxCenterScale") or {"padding": 1.0}
        return CropFace(step["input_size"], boxing.get("padding", 1.25))
    raise ValueError(
        f"{config.filename}: its test pipeline needs a CropFace or a TopdownAffine to be exported"
    )


def _box_fits(config: Config, model: DANet) -> dict[str, list[float]]:
    """By markup, how the config's sets correct their tight boxes, which a caller must do too."""
    fits: dict[str, list[float]] = {}
    for loader in LOADERS:
        dataset = dataset_of(config, loader)
        for part in ({**dataset, **part} for part in parts_of(dataset) if is_ours(part)):
            if fit := combined_fit(part.get("box_scale", 1.0), part.get("box_fit")):
                reader = {key: part[key] for key in _READER_KEYS if key in part}
                stated = part.get("relabel") or part.get("markup")
                markup = (
                    as_markup(stated)
                    if stated
                    else found_in({"found_in": part["data_root"], "split": "all", **reader})
                )
                if markup is None:
                    raise ValueError(
                        f"{part['data_root']} is missing, so the markup that its box_scale or "
                        "box_fit is for is unknown. Give that set its markup in the config."
                    )
                fits.setdefault(markup.name, fit)
    return {name: fit for name, fit in fits.items() if name in model.head.regressors}


def _standardized(config: Config, model: DANet) -> dict[str, str]:
    if isinstance(model, FlipArbiter):
        return dict.fromkeys(_decided(model), model.side)
    step = find_step(config, "train_dataloader", STANDARDIZE)
    if step is None:
        return {}
    turn = TRANSFORMS.build(step)
    return {
        markup.name: "right" if turn.sign > 0 else "left"
        for markup in model.head.table.markups
        if markup.flip and (turn.markups is None or markup.name in turn.markups)
    }


def _decided(model: DANet) -> list[str]:
    return [markup.name for markup in model.head.table.markups if model.is_standardized(markup)]


def _mirror_offsets(model: DANet) -> dict[str, list[list[float]]]:
    found = {name: model.head.mirror_offsets(model.head.markup(name)) for name in _decided(model)}
    return {name: offsets.tolist() for name, offsets in found.items() if offsets is not None}
