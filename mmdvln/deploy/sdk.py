"""What MMDeploy's C++ SDK must do before and after the network, in its ``pipeline.json``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from mmdeploy.utils import Backend
from torch import Tensor

from mmdvln.deploy.road import Road
from mmdvln.settings.tree import kind

_REPLACED = ("LoadFace", "LoadImage", "GetBBoxCenterScale", "CropFace", "TopdownAffine")
_FOR_SCORING = (
    *("PackFace", "PackPoseInputs", "GenerateTarget", "KeypointConverter"),
    *("JitterBox", "FlipStandardizeTransform"),
)
_DARKER = 0.02
"""The grey levels that the SDK takes off a crop, by which ``repeat_edges`` knows its black."""


def faults(road: Road) -> Iterator[str]:
    """Why the SDK would not give the model's points."""
    steps = list(map(kind, road.steps))
    if unknown := [step for step in steps if step not in (*_REPLACED, *_FOR_SCORING)]:
        yield (
            f"MMDeploy's SDK has nothing like {', '.join(unknown)}. Take it out of "
            "test_dataloader's pipeline, or export without --dump-info."
        )
    if road.is_raw and _raw_decoder(road) is None:
        yield (
            f"MMDeploy's SDK does not decode this {kind(road.codec)} as MMPose does. Export with "
            "configs/deploy/onnxruntime.py or openvino.py, which decode it in the graph."
        )


def preprocess(road: Road) -> list[dict[str, Any]]:
    """The test pipeline and the data preprocessor, as the SDK's transforms."""
    crop, size = road.step("CropFace"), list(road.input_size)
    grey = crop.get("grey") or road.step("LoadImage").get("color_type") == "grayscale"
    padding = (crop or road.step("GetBBoxCenterScale")).get("padding", 1.25)
    preprocessor, channels = road.config.model.get("data_preprocessor") or {}, 1 if grey else 3
    mean = [x + _DARKER * repeats_edges(road) for x in preprocessor.get("mean") or [0] * channels]
    std = list(preprocessor.get("std") or [1] * channels)
    swap = not grey and any(map(preprocessor.get, ("bgr_to_rgb", "rgb_to_bgr")))
    return [
        {"type": "LoadImageFromFile", "color_type": "grayscale" if grey else "color"},
        {"type": "TopDownGetBboxCenterScale", "padding": float(padding), "image_size": size},
        {"type": "TopDownAffine", "image_size": size},
        {"type": "Normalize", "mean": mean, "std": std, "to_rgb": swap},
        {"type": "ImageToTensor", "keys": ["img"]},
        {"type": "Collect", "keys": ["img"], "meta_keys": ["img_shape", "center", "scale"]},
    ]


def postprocess(road: Road) -> dict[str, Any]:
    """The SDK's decoder. Given points, SimCC's only maps them from the crop to the image."""
    return (road.is_raw and _raw_decoder(road)) or _simcc(road, export_postprocess=True)


def repeats_edges(road: Road) -> bool:
    """Whether the model learned from ``CropFace``, and the backend can run ``repeat_edges``."""
    return bool(road.step("CropFace")) and road.backend != Backend.NCNN


def repeat_edges(inputs: Tensor, road: Road) -> Tensor:
    """Turn the SDK's black beyond the photo's edge into what ``CropFace`` puts there.

    No pixel of anyone else's crops is as dark as the SDK's black, so those pass unchanged.
    """
    preprocessor = road.config.model.get("data_preprocessor") or {}
    mean, std = ((preprocessor.get(key) or [x]) for key, x in (("mean", 0), ("std", 1)))
    limit = torch.tensor([(-_DARKER / 2 - m) / s for m, s in zip(mean, std, strict=True)])
    lit = (inputs > limit[:, None, None]).float().amax(1, keepdim=True)
    width, height = road.input_size
    rows, columns = _nearest_lit(lit.amax(3), height), _nearest_lit(lit.amax(2), width)
    return rows @ inputs @ columns.transpose(2, 3)


def _nearest_lit(lit: Tensor, size: int) -> Tensor:
    """``(B, 1, size, size)``: for each line, a 1 at the nearest within the span of ``lit``."""
    lines = torch.tensor([float(line) for line in range(size)])
    first = size - (lit * (size - lines)).amax(2, keepdim=True)
    last = (lit * lines).amax(2, keepdim=True)
    nearest = torch.minimum(torch.maximum(lines, first), last)
    return (1 - (nearest[..., None] - lines).abs()).relu()


def _raw_decoder(road: Road) -> dict[str, Any] | None:
    """The SDK's own decoder for the codec. It cuts no crop as UDP does, and SimCC has no DARK."""
    codec = road.codec
    if road.pixels != road.input_size:
        return None
    if kind(codec) == "MSRAHeatmap":
        params = {
            "post_process": "unbiased" if codec.get("unbiased") else "default",
            "modulate_kernel": codec.get("blur_kernel_size", 11),
        }
        return {"type": "TopdownHeatmapSimpleHeadDecode", "params": params}
    if kind(codec) == "SimCCLabel" and not codec.get("use_dark"):
        ratio = float(codec.get("simcc_split_ratio", 2))
        return _simcc(road, export_postprocess=road.simcc_is_decoded, simcc_split_ratio=ratio)
    if kind(codec) == "RegressionLabel":
        return {"type": "DeepposeRegressionHeadDecode", "params": {}}
    return None


def _simcc(road: Road, **params: Any) -> dict[str, Any]:
    return {"type": "SimCCLabelDecode", "params": {"input_size": list(road.input_size), **params}}
