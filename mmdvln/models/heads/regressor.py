"""One markup's weights, stored with the markup itself."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mmdvln.markups import Markup


class Regressor(nn.Module):
    """The weights that a read-out needs for one markup.

    Attributes:
        weight: ``(K, vectors, C)``.
        bias: ``(K, 3)``.
        mirror_offset: ``(K, 2)``, how far a mirrored face's labels lie from where this markup's
            own convention would put them; ``None`` unless it is learned.
        calibration: The slope and intercept that turn score logits into chances.
        definition: The markup as UTF-8 JSON, which so travels in every checkpoint.
        emphasis: ``(K,)``, each point's weight in the loss. Their mean is 1.
        eyes: ``(2, K)``, 1 for each eye's outline, iris and pupil.
        untrained: Whether a checkpoint was loaded that lacked this regressor.
    """

    calibration: Tensor
    definition: Tensor
    emphasis: Tensor
    eyes: Tensor

    def __init__(
        self,
        markup: Markup,
        vectors: int,
        channels: int,
        mirror_offset: bool,
        part_weights: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.markup = markup
        self.untrained = False
        count = markup.num_points
        self.weight = nn.Parameter(0.01 * torch.randn(count, vectors, channels))
        self.bias = nn.Parameter(torch.zeros(count, 3))
        self.mirror_offset = nn.Parameter(torch.zeros(count, 2)) if mirror_offset else None
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        text = json.dumps(markup.to_dict(), separators=(",", ":")).encode()
        self.register_buffer("definition", torch.tensor(list(text), dtype=torch.uint8))
        emphasis = torch.ones(count)
        for part, weight in (part_weights or {}).items():
            emphasis[list(markup.parts.get(part, ()))] = weight
        self.register_buffer("emphasis", emphasis / emphasis.mean(), persistent=False)
        eyes = torch.zeros(2, count)
        for eye, side in zip(eyes, ("left", "right"), strict=True):
            for part in ("eye", "iris", "pupil"):
                eye[list(markup.parts.get(f"{side}_{part}", ()))] = 1
        self.register_buffer("eyes", eyes, persistent=False)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        self.untrained = f"{prefix}weight" not in state
        if not self.untrained:
            if f"{prefix}definition" not in state:
                raise ValueError(f"The checkpoint does not say which markup {prefix[:-1]} is for")
            self._check(read_definition(state[f"{prefix}definition"]), state[f"{prefix}weight"])
            state[f"{prefix}definition"] = self.definition  # parts and lines may have been edited
        super()._load_from_state_dict(state, prefix, *args)

    def _check(self, stored: Markup, weight: Tensor) -> None:
        if stored.num_points != self.markup.num_points or (
            stored.flip and self.markup.flip and stored.flip != self.markup.flip
        ):
            raise ValueError(
                f"The checkpoint's {stored} is not the config's {self.markup}: their point counts "
                "or flip maps differ. Give the new markup a name of its own."
            )
        if weight.shape != self.weight.shape:
            raise ValueError(
                f"The checkpoint's regressor for {stored.name} has the shape {tuple(weight.shape)} "
                f"and the config's {tuple(self.weight.shape)}: the read-out or the backbone differs"
            )


def read_definition(definition: Tensor) -> Markup:
    """The markup that a regressor's ``definition`` holds."""
    return Markup.from_dict(json.loads(definition.cpu().numpy().tobytes()))
