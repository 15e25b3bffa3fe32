"""The side that a checkpoint's network was trained for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from mmdvln.models.stored import SIDE_KEY, find_checkpoint, read_checkpoint
from mmdvln.settings.tree import nodes, parse_saved_config


def check_side(checkpoint: Mapping[str, Any], side: str, source: str = "The checkpoint") -> None:
    """Raise if the checkpoint says that it knows the other side."""
    meta = checkpoint.get("meta", {})
    trained = meta.get(SIDE_KEY) or _side_in_config(meta.get("cfg"))
    if trained not in (None, side):
        raise ValueError(
            f"{source} was trained on faces turned {trained}, and the arbiter turns them {side}. "
            f'Add model = dict(side="{trained}").'
        )


def read_one_sided(source: str, side: str) -> dict[str, Tensor]:
    """The weights in a checkpoint or work folder, unless they were trained for the other side."""
    source = find_checkpoint(source)
    checkpoint = read_checkpoint(source)
    check_side(checkpoint, side, source)
    return checkpoint.get("state_dict", checkpoint)


def _side_in_config(text: Any) -> str | None:
    config = parse_saved_config(text)
    turning = [
        *nodes(config.get("model"), "FlipArbiter"),
        *nodes(config.get("train_dataloader"), "FlipStandardizeTransform"),
    ]
    return str(turning[0].get("side", "left")) if turning else None
