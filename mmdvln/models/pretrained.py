"""Start a backbone from published weights, whole or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from mmengine.logging import print_log
from torch import nn

from mmdvln.extras import require
from mmdvln.models.stored import read_weights

HUB = "hf://"


def split_pretrained(backbone: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Take a ``Pretrained`` ``init_cfg`` out of a backbone's config, for ``load_backbone``."""
    config = dict(backbone)
    source = config.get("init_cfg")
    if isinstance(source, Mapping) and source["type"] == "Pretrained":
        return config, dict(config.pop("init_cfg"))
    return config, None


def load_backbone(backbone: nn.Module, source: Mapping[str, Any]) -> None:
    """Fill every weight of a backbone, or raise. What it has no use for, it leaves.

    Args:
        source: ``checkpoint`` is ``hf://owner/model`` or anything that MMEngine loads, and an
            optional ``prefix`` picks the keys. ``rescale`` shrinks the filters that batch
            normalisation follows, and leaves the features as they were.
    """
    name = path = source["checkpoint"]
    if name.startswith(HUB):
        require("hub", name, "huggingface_hub")
        from huggingface_hub import hf_hub_download

        try:
            path = hf_hub_download(name.removeprefix(HUB), "model.safetensors")
        except Exception as error:  # the hub's and its HTTP client's errors share no base
            raise OSError(
                f"{name} could not be downloaded ({type(error).__name__}). Set the backbone's "
                "init_cfg.checkpoint to a copy of its model.safetensors, or init_cfg to None."
            ) from error
    prefix = source.get("prefix") or ""
    state = {
        key.removeprefix(prefix).lstrip("."): value
        for key, value in read_weights(path).items()
        if key.startswith(prefix)
    }
    if missing := backbone.load_state_dict(state, strict=False).missing_keys:
        raise ValueError(
            f"{name} lacks {len(missing)} of the backbone's weights: {missing[:3]}. For one of "
            'timm\'s networks, use dict(type="TimmBackbone", model_name=..., pretrained=True)'
        )
    if source.get("rescale"):
        _rescale(backbone)
    print_log(f"The backbone starts from {name}", "current")


@torch.no_grad()
def _rescale(backbone: nn.Module) -> None:
    """Bring filters down to a norm of 1.

    Before batch normalisation, SGD turns a filter by the rate over its squared norm. timm's
    ResNets have norms near 10, and so barely move.
    """
    layers = [layer for layer in backbone.modules() if not list(layer.children())]
    for conv, norm in pairwise(layers):
        if isinstance(conv, nn.Conv2d) and conv.bias is None and isinstance(norm, nn.BatchNorm2d):
            assert norm.running_mean is not None and norm.running_var is not None
            size = conv.weight.square().sum((1, 2, 3)).mean().sqrt().clamp(min=1)
            conv.weight.div_(size)
            norm.running_mean /= size
            spread = norm.running_var + norm.eps
            norm.running_var /= size**2
            norm.weight.mul_(((norm.running_var + norm.eps) * size**2 / spread).sqrt())
