"""Combinations that cannot work, refused before a run starts, each with the line that mends it."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mmengine.config import Config

from mmdvln.datasets.metainfo import as_markup, awaits_data
from mmdvln.geometry import width_height
from mmdvln.markups import Markup
from mmdvln.settings.named import apply_settings, codec_of, codec_was_ignored
from mmdvln.settings.tree import (
    LOADERS,
    MARKUP_HEADS,
    OUR_CROPS,
    dataset_of,
    decoding_head,
    has,
    head_kind,
    kind,
    nodes,
    stated_markups,
    uses_ours,
)

_STANDARDIZE = "FlipStandardizeTransform"
_MIRRORS = ("RandomFlip", "RandomMirror", _STANDARDIZE)
_CROPS = (*OUR_CROPS, "TopdownAffine")
_FOR_ONE_MARKUP = ("NME", "PCKAccuracy", "AUC", "EPE", "CocoMetric")


def check_config(config: Config) -> None:
    """Raise a ``ValueError`` that lists every fault found in a config that uses our types."""
    if not isinstance(config.get("model"), Mapping) or not uses_ours(config):
        return
    refuse(config, unapplied_settings(config))
    faults = [*_sampler(config), *_schedule(config), *_sizes(config), *_head(config)]
    faults += [*_decision(config), *_standardizing(config)]
    for loader in LOADERS:
        faults += [*_pipeline(config, loader), *_mixing(config, loader)]
    refuse(config, faults)


def refuse(config: Config, faults: Iterable[str]) -> None:
    """Raise a ``ValueError`` if there are any faults."""
    if listed := list(dict.fromkeys(faults)):
        heading = f"{config.filename or 'The config'} cannot work as it is:"
        raise ValueError("\n- ".join([heading, *listed]))


def unapplied_settings(config: Config, keys: Sequence[str] = ("model", *LOADERS)) -> Iterator[str]:
    """The lines that would spell out the settings which have not reached those parts."""
    applied, codec = copy.deepcopy(config), codec_of(config)
    ignored = codec_was_ignored(config)
    apply_settings(applied, list(codec) if ignored else ())
    changes = {key: _change(config.get(key), applied.get(key)) for key in keys}
    lines = [f"{key} = {_as_code(change)}" for key, change in changes.items() if change]
    if not lines:
        return
    if ignored:
        size = ",".join(map(str, width_height(codec["input_size"])))
        cause = (
            "codec.input_size did not take effect: the config spells out another size. Our scripts "
            f"apply it when given --cfg-options codec.input_size={size}. Or else"
        )
    else:
        cause = (
            "A setting did not take effect. `mmdvln train` and `mmdvln test` apply the settings, "
            "and save the whole config in the work folder. For MMPose's own tools use that one, or"
        )
    yield "\n  ".join([f"{cause} write, in a config that inherits this one:", *lines])


def _change(before: Any, after: Any) -> Any:
    """What an inheriting config must say to turn one value into the other; ``None`` if nothing."""
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        changes = {key: _change(before.get(key), value) for key, value in after.items()}
        return {key: change for key, change in changes.items() if change is not None} or None
    return None if _as_code(before) == _as_code(after) else after


def _as_code(value: Any) -> str:
    if isinstance(value, Mapping) and all(str(key).isidentifier() for key in value):
        keys = sorted(set(value) - {"_scope_"}, key=lambda key: (key != "type", key))
        items = [f"{key}={_as_code(value[key])}" for key in keys]
        return f"dict({', '.join(items)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_code, value))}]"
    return repr(value)


def _sampler(config: Config) -> Iterator[str]:
    for loader in LOADERS[1:]:
        if has(config.get(loader), "MultiDatasetSampler"):
            yield (
                "MultiDatasetSampler repeats some faces and skips others, so it cannot score. Add "
                f'{loader} = dict(sampler=dict(_delete_=True, type="DefaultSampler", '
                "shuffle=False, round_up=False))"
            )
    loop, hooks = config.get("train_cfg") or {}, config.get("default_hooks") or {}
    untold = "max_epochs" in loop and hooks.get("sampler_seed", True) is None
    if untold and has(config.get("train_dataloader"), "MultiDatasetSampler"):
        yield (
            "MultiDatasetSampler must be told when an epoch begins. Add "
            'default_hooks = dict(sampler_seed=dict(_delete_=True, type="DistSamplerSeedHook"))'
        )


def _schedule(config: Config) -> Iterator[str]:
    steps = (config.get("train_cfg") or {}).get("max_iters")
    for decay in nodes(config.get("param_scheduler"), "PolyLR"):
        to_zero = not decay.get("eta_min") and decay.get("by_epoch") is False
        if steps and to_zero and decay.get("end", steps) < steps:
            yield (
                f"The learning rate is 0 from step {decay['end']} to {steps}. "
                f"Give PolyLR end={steps}, or no end."
            )


def _sizes(config: Config) -> Iterator[str]:
    decoder = decoding_head(config.model.get("head") or {}).get("decoder") or {}
    sizes = {"the head's decoder": decoder.get("input_size")}
    for backbone in nodes(config.model, "FaceVGG"):
        sizes["FaceVGG"] = backbone.get("input_size")
    for loader in LOADERS:
        for step in nodes(config.get(loader), *_CROPS, "GenerateTarget"):
            holder = step["encoder"] if isinstance(step.get("encoder"), Mapping) else step
            sizes[f"{loader}'s {kind(step)}"] = holder.get("size", holder.get("input_size"))
    sizes = {where: width_height(size) for where, size in sizes.items() if size}
    if len(set(sizes.values())) > 1:
        examples = {size: where for where, size in sizes.items()}
        listed = ", ".join(f"{where} {size}" for size, where in examples.items())
        yield (
            f"The input sizes differ: {listed}. State the size once, and nowhere else: "
            "codec = dict(input_size=(WIDTH, HEIGHT))"
        )


def _head(config: Config) -> Iterator[str]:
    head, training = config.model.get("head") or {}, config.get("train_dataloader")
    if head_kind(head) == "MultiMarkupRegressionHead":
        targets = list(nodes(training, "GenerateTarget"))
        if has(training, "PackPoseInputs") and not has(targets, "RegressionLabel"):
            yield (
                "MultiMarkupRegressionHead learns from coordinates. Give GenerateTarget "
                'encoder=dict(type="RegressionLabel", input_size=...), or keep your own head, as '
                'head=dict(_delete_=True, type="MultiMarkupHead", head=_base_.model.head)'
            )
        if head.get("readout") == "spatial" and has(config.model, "GlobalAveragePooling"):
            yield "The spatial read-out needs a feature map. Add model = dict(neck=None)"
    elif has(training, "collate_faces"):
        yield (
            f"collate_faces serves MultiMarkupRegressionHead, not {kind(head)}. Add "
            'train_dataloader = dict(collate_fn=dict(type="pseudo_collate"))'
        )
    decoder = kind(decoding_head(head).get("decoder"))
    if has(training, "PackFace") and decoder not in ("", "RegressionLabel"):
        yield (
            f"PackFace makes coordinates, and the head learns from {decoder}. End the training "
            'pipeline with dict(type="GenerateTarget", encoder=codec), dict(type="PackPoseInputs")'
        )


def _decision(config: Config) -> Iterator[str]:
    head = config.model.get("head")
    if kind(head) != "CandidateDecisionHead":
        return
    if {"decoder", "loss", "num_joints", "out_channels"} & set(head):
        yield "CandidateDecisionHead inherits the old head's keys. Add _delete_=True to the head."
    if has([config.get("val_evaluator"), config.get("test_evaluator")], *_FOR_ONE_MARKUP):
        yield (
            "CandidateDecisionHead predicts a side, and no points. Add "
            'val_evaluator = test_evaluator = dict(_delete_=True, type="DecisionMetric") and '
            'default_hooks = dict(checkpoint=dict(save_best="auto", rule="greater"))'
        )


def _standardizing(config: Config) -> Iterator[str]:
    training, model = config.get("train_dataloader"), config.model
    if not has(training, _STANDARDIZE):
        return
    if kind(model) == "FlipArbiter" or kind(model.get("head")) == "CandidateDecisionHead":
        yield (
            f"A decision cannot be learned from faces that all look one way. In place of "
            f'{_STANDARDIZE}, give the training pipeline dict(type="RandomMirror")'
        )
    elif has(training, "RandomFlip"):
        yield f'RandomFlip undoes {_STANDARDIZE}. Remove it, or use dict(type="RandomMirror")'
    elif (model.get("test_cfg") or {}).get("flip_test"):
        warnings.warn(
            "flip_test averages in the side that this model never learns. Add "
            "model = dict(test_cfg=dict(flip_test=False))",
            stacklevel=1,
        )


def _pipeline(config: Config, loader: str) -> Iterator[str]:
    pipeline = dataset_of(config, loader).get("pipeline", ())
    steps = [kind(step) for step in pipeline]
    crop = next((index for index, step in enumerate(steps) if step in _CROPS), len(steps))
    ours = crop < len(steps) and steps[crop] in OUR_CROPS
    late = (*_MIRRORS, "RandomBBoxTransform", "JitterBox", "CloseEyes")
    for step in steps[crop:]:
        if step in late and (ours or not step.startswith(("RandomFlip", "RandomBBox"))):
            yield f"In {loader}, {step} must come before {steps[crop]}."
    if {"RandomFlip", "RandomMirror"} <= set(steps):
        yield f"{loader} mirrors twice. Remove RandomFlip, and keep RandomMirror."
    if ours and "RandomBBoxTransform" in steps:
        padding = pipeline[crop].get("padding", 1.25)
        boxing = next(nodes(pipeline, "GetBBoxCenterScale"), None)
        if boxing is None or boxing.get("padding", 1.25) != padding:
            yield (
                f"In {loader}, RandomBBoxTransform needs before it "
                f'dict(type="GetBBoxCenterScale", padding={padding})'
            )


def _mixing(config: Config, loader: str) -> Iterator[str]:
    dataset, head = dataset_of(config, loader), config.model.get("head") or {}
    several = head_kind(head) in MARKUP_HEADS
    if not (several or kind(dataset) in ("MultiMarkupDataset", "MixedDataset")):
        return
    markups = list(dict.fromkeys(map(as_markup, stated_markups(dataset))))
    names = [markup.name for markup in markups]
    if loader == "train_dataloader" and several and _lacks(head, markups):
        yield f"The head lacks a markup of its data. Add model = dict(head=dict(markups={names}))"
    if len(markups) < 2:
        return
    if not several and kind(head) != "CandidateDecisionHead":
        yield (
            f"{kind(head)} predicts one markup, and {loader} has {names}. Add model = dict(head="
            'dict(_delete_=True, type="MultiMarkupHead", head=_base_.model.head))'
        )
    pipeline = dataset.get("pipeline", ())
    weighs = any(s.get("use_dataset_keypoint_weights") for s in nodes(pipeline, "GenerateTarget"))
    if kind(dataset) == "CombinedDataset" and (
        weighs or has(pipeline, *_MIRRORS, "RandomHalfBody")
    ):
        yield (
            f"CombinedDataset gives all of {names} one flip map. "
            f'Add {loader} = dict(dataset=dict(type="MultiMarkupDataset"))'
        )
    key = loader.replace("dataloader", "evaluator")
    evaluator = config.get(key)
    for metric in evaluator if isinstance(evaluator, list | tuple) else [evaluator]:
        if kind(metric) in _FOR_ONE_MARKUP:
            yield (
                f"{kind(metric)} scores one markup, and {loader} has {names}. Add "
                f'{key} = dict(_delete_=True, type="PerDatasetMetric", metric=_base_.{key})'
            )


def _lacks(head: Mapping[str, Any], markups: list[Markup]) -> bool:
    if any(map(awaits_data, head["markups"])):
        return False  # That is known once the folder is read.
    own = [as_markup(spec) for spec in head["markups"]]
    if len(own) == 1:
        return any(markup.num_points != own[0].num_points for markup in markups)
    return not {markup.name for markup in markups} <= {markup.name for markup in own}
