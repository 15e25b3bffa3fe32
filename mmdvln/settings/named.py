"""Settings that a config states once, by name, and that are copied to wherever they are needed.

``codec`` gives the input size, ``padding`` the crops' padding and ``augment`` the amounts of
augmentation. Our scripts apply them; under MMPose's, a config must spell them out.
docs/training.md lists the names.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mmengine.config import Config, ConfigDict

from mmdvln.datasets.metainfo import as_markup
from mmdvln.geometry import plain_size, width_height
from mmdvln.labels.reading import VAL_FRACTION, holds_validation
from mmdvln.markups import is_builtin
from mmdvln.settings.tree import (
    LOADERS,
    MARKUP_HEADS,
    OUR_CROPS,
    dataset_of,
    decoding_head,
    has,
    head_kind,
    is_ours,
    kind,
    nodes,
    parts_of,
    stated_markups,
    uses_ours,
)

_AMOUNTS = {
    "RandomCropFace": ("rotate", "scale", "shift", "stretch", "rough", "trim", "trim_depth"),
    "DegradeFace": ("cover", "blur", "colour", "noise", "ease_after"),
    "RandomBBoxTransform": (
        *("shift_factor", "shift_prob", "scale_factor", "scale_prob"),
        *("rotate_factor", "rotate_prob"),
    ),
}
AUGMENT = {
    **{name: ((step,), name) for step, names in _AMOUNTS.items() for name in names},
    "mirror": (("RandomMirror", "RandomFlip"), "prob"),
    "close_eyes": (("CloseEyes",), "prob"),
}
"""For each name in ``augment``, the transforms that it sets and their argument."""

SPELLED_SIZE = "spelled_size"
"""The input size that one of our configs spells out. A codec that differs was set after it."""


def apply_settings(config: Config, codec_keys: Collection[str] = ()) -> None:
    """Bring a config up to date with its settings, in place. Doing it twice changes nothing.

    Args:
        config: It is left alone if it names none of our types.
        codec_keys: The codec's keys that replace whatever the config spells out.
    """
    if uses_ours(config):
        _apply_codec(config, codec_keys)
        _apply_crops(config)
        _apply_augment(config)
        _complete_model(config)
        _complete_splits(config)


def codec_of(config: Config) -> Mapping[str, Any]:
    """The config's ``codec``; empty unless that is one codec with an input size."""
    codec = config.get("codec")
    return codec if isinstance(codec, Mapping) and "input_size" in codec else {}


def codec_was_ignored(config: Config) -> bool:
    """Whether the codec's size is not the one in use, and may have been meant to be."""
    if not (codec := codec_of(config)):
        return False
    wanted = width_height(codec["input_size"])
    if SPELLED_SIZE in config and width_height(config[SPELLED_SIZE]) == wanted:
        return False  # It is inherited, and any other size was spelled out on purpose.
    slots = [(holder, key) for holder, key, of in _codec_slots(config, codec) if of == "input_size"]
    return any(key in holder and width_height(holder[key]) != wanted for holder, key in slots)


def _apply_codec(config: Config, codec_keys: Collection[str]) -> None:
    if not (codec := codec_of(config)):
        return
    inherited = width_height(config[SPELLED_SIZE]) if SPELLED_SIZE in config else None
    for holder, key, source in _codec_slots(config, codec):
        value, missing = codec[source], key not in holder
        is_size = source == "input_size"
        outdated = is_size and not missing and width_height(holder[key]) == inherited
        if is_size:
            one_number = kind(holder) in (*OUR_CROPS, "FaceVGG")
            value = plain_size(value) if one_number else width_height(value)
        if missing or outdated or source in codec_keys:
            holder[key] = value
    if inherited:
        config[SPELLED_SIZE] = plain_size(codec["input_size"])


def _codec_slots(config: Config, codec: Mapping[str, Any]) -> Iterator[tuple[Any, str, str]]:
    """Each config that repeats one of the codec's keys, its name for that key, and the key."""
    loaders, model = [config.get(loader) for loader in LOADERS], config.get("model") or {}
    for crop in nodes(loaders, *OUR_CROPS):
        yield crop, "size", "input_size"
    for node in nodes([model, loaders], "FaceVGG", "TopdownAffine", "RTMCCHead", "SimCCHead"):
        yield node, "input_size", "input_size"
    head = decoding_head(model.get("head") or {})
    if head_kind(head) == "MultiMarkupRegressionHead" and not head.get("decoder"):
        head["decoder"] = ConfigDict(type="RegressionLabel")
    encoders = [step.get("encoder") for step in nodes(loaders, "GenerateTarget")]
    for copied in (head.get("decoder"), *encoders):
        if isinstance(copied, dict) and (kind(copied) == kind(codec) or "type" not in codec):
            yield from ((copied, key, key) for key in codec if key not in ("type", "_scope_"))


def _apply_crops(config: Config) -> None:
    loaders = [config.get(loader) for loader in LOADERS]
    if isinstance(padding := config.get("padding"), int | float):
        for step in nodes(loaders, *OUR_CROPS, "GetBBoxCenterScale"):
            step["padding"] = padding
    preprocessor = (config.get("model") or {}).get("data_preprocessor") or {}
    if mean := preprocessor.get("mean"):
        for crop in nodes(loaders, *OUR_CROPS):
            if crop.get("grey", False) != (len(mean) == 1):
                crop["grey"] = len(mean) == 1


def _apply_augment(config: Config) -> None:
    augment, dataset = config.get("augment"), dataset_of(config, "train_dataloader")
    # A config may also use the word for a variable of its own, such as a list of transforms.
    if not isinstance(augment, Mapping) or "type" in augment or not dataset:
        return
    for name, value in augment.items():
        if name not in AUGMENT:
            raise ValueError(f"augment has no {name!r}; it takes {', '.join(AUGMENT)}")
        kinds, argument = AUGMENT[name]
        for step in list(nodes(dataset, *kinds)) or [_add_step(dataset, kinds[0], name)]:
            step[argument] = float(value) if argument == "prob" else value


def _add_step(dataset: Any, step: str, name: str) -> ConfigDict:
    """Put a transform of ours beside the random crop, with nothing in it turned on."""
    steps = [kind(other) for other in dataset.get("pipeline", ())]
    if "RandomCropFace" not in steps or step == "RandomBBoxTransform":
        raise ValueError(f"augment.{name} sets a {step}, and the training pipeline has none")
    pipeline, crop = list(dataset["pipeline"]), steps.index("RandomCropFace")
    if step == "DegradeFace":
        pipeline.insert(crop + 1, {"type": step, "colour": 0.0})
    else:
        pipeline.insert(crop, {"type": step})
    dataset["pipeline"] = pipeline
    return next(nodes(dataset, step))


def _complete_model(config: Config) -> None:
    model, dataset = config.get("model") or {}, dataset_of(config, "train_dataloader")
    head = model.get("head") or {}
    if head_kind(head) in MARKUP_HEADS and "markups" not in head:
        head["markups"] = list(map(_by_name, stated_markups(dataset)))
        if not head["markups"] or any(map(is_ours, parts_of(dataset))):
            raise ValueError('Name the markups: model = dict(head=dict(markups=["ibug68", ...]))')
    # An arbiter's labels come from the points, which only this codec passes on.
    if kind(model) == "FlipArbiter" and not has(dataset, "RegressionLabel"):
        for step in nodes(dataset, "PackPoseInputs"):
            step["pack_transformed"] = True


def _by_name(spec: Any) -> Any:
    markup = as_markup(spec)
    return markup.name if is_builtin(markup) else spec


def _complete_splits(config: Config) -> None:
    """Cut validation faces from a label file only if the same file is named for training."""
    training, validation = (
        [part for part in parts_of(dataset_of(config, loader)) if is_ours(part)]
        for loader in LOADERS[:2]
    )
    for part in training:
        beside = [other for other in validation if other.get("data_root") == part.get("data_root")]
        same = [other for other in beside if other.get("ann_file") == part.get("ann_file")]
        if part.get("ann_file") and same:
            for other in same:
                if not holds_validation(other["ann_file"], other.get("val_fraction", VAL_FRACTION)):
                    other["holds_both"] = True
        elif part.get("ann_file") and beside and all(other.get("ann_file") for other in beside):
            part.setdefault("val_fraction", 0.0)
