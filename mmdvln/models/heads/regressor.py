"""Eq. 1's regressors: each markup's weights, stored with the markup itself."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmdvln.datasets.metainfo import resolve
from mmdvln.markups import Markup, MarkupSpec
from mmdvln.models.heads.point_sampler import SampledLabels
from mmdvln.models.heads.readouts import READOUTS, Reading, copying_weights

_MIRROR_OFFSET_SCALE = 0.02
_SIDES = ("left", "right")
_SHAPES: dict[str, Sequence[Sequence[str]]] = {
    "eyes": [(f"{side}_eye", f"{side}_iris", f"{side}_pupil") for side in _SIDES],
    "expression": [("outer_lips", "inner_lips"), *((f"{s}_brow", f"{s}_eye") for s in _SIDES)],
}


class Regressor(nn.Module):
    """The weights that a read-out needs for one markup.

    Attributes:
        weight: ``(K, vectors, C)``.
        bias: ``(K, 3)``.
        mirror_offset: ``(K, 2)``, how far a mirrored face's labels lie from where this markup's
            own convention would put them; ``None`` unless it is learned.
        calibration: The slope and intercept that turn score logits into chances.
        definition: The markup as UTF-8 JSON, which so travels in every checkpoint.
        eyes: ``(2, K)``, 1 for each eye's outline, iris and pupil.
        expression: ``(3, K)``, 1 for the lips, and for each brow with its eye.
        untrained: Whether a checkpoint was loaded that lacked this regressor.
    """

    calibration: Tensor
    definition: Tensor

    def __init__(self, markup: Markup, channels: int, readout: str, mirror_offset: bool) -> None:
        super().__init__()
        self.readout, vectors = READOUTS[readout]
        self.markup = markup
        self.untrained = False
        count = markup.num_points
        self.weight = nn.Parameter(0.01 * torch.randn(count, vectors, channels))
        self.bias = nn.Parameter(torch.zeros(count, 3))
        self.mirror_offset = nn.Parameter(torch.zeros(count, 2)) if mirror_offset else None
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        text = json.dumps(markup.to_dict(), separators=(",", ":")).encode()
        self.register_buffer("definition", torch.tensor(list(text), dtype=torch.uint8))
        for name, groups in _SHAPES.items():
            members = torch.zeros(len(groups), count)
            for row, parts in zip(members, groups, strict=True):
                row[[point for part in parts for point in markup.parts.get(part, ())]] = 1
            self.register_buffer(name, members, persistent=False)

    def forward(self, features: Tensor, labels: SampledLabels) -> Reading:
        """In training: the prediction for just those faces and points that ``labels`` holds."""
        self.untrained = False
        chosen = labels.indices
        reading = self.readout(features[labels.faces], self.weight[chosen], self.bias[chosen])
        if self.mirror_offset is None:
            return reading
        lean = labels.mirrored[:, None, None] * (_MIRROR_OFFSET_SCALE * self.mirror_offset[chosen])
        return reading._replace(points=reading.points + lean)

    def mirror_back_offsets(self) -> Tensor | None:
        """``(K, 2)``: what to add to a mirrored crop's points, once they are mirrored back."""
        if self.mirror_offset is None or self.markup.flip is None:
            return None
        twins = self.mirror_offset[list(self.markup.flip)]
        return _MIRROR_OFFSET_SCALE * twins * twins.new_tensor([-1, 1])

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


class Regressors(nn.ModuleDict):
    """A head's regressors, by their markups' names. The arguments are the head's."""

    _anchor: Tensor

    def __init__(
        self,
        markups: Sequence[MarkupSpec] | None,
        channels: int,
        readout: str,
        mirror_offsets: bool,
        optional: Sequence[str],
    ) -> None:
        super().__init__()
        if readout not in READOUTS:
            raise ValueError(f"readout must be one of {list(READOUTS)}; got {readout!r}")
        found = [resolve(spec) for spec in markups or ()]
        self._options = channels, readout, mirror_offsets
        self._awaits_checkpoint = not found or None in found
        self.optional_names = set(optional)
        # It follows the model to its device, so that a checkpoint's regressors can be put there.
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        for markup in filter(None, found):
            self._add(markup)

    def forward(self, features: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Points and calibrated scores, for some rows of the table of all the markups' points."""
        regressors: list[Any] = list(self.values())
        weight = torch.cat([r.weight for r in regressors])[rows]
        bias = torch.cat([r.bias for r in regressors])[rows]
        calibration = torch.cat([r.calibration.expand(len(r.bias), 2) for r in regressors])[rows]
        points, logits, _ = regressors[0].readout(features, weight, bias)
        return points, (logits * calibration[:, 0] + calibration[:, 1]).sigmoid()

    @torch.no_grad()
    def start_from_positions(self, positions: int) -> None:
        """Let each point copy one of the positions that lead the feature vector, while they last.

        Each position then has one point's error to learn from. From random weights, it has a
        mixture of them all, and SGD ends at a larger error.
        """
        first = 0
        regressors: list[Any] = list(self.values())
        for regressor in regressors:
            count = min(len(regressor.weight), positions - first)
            regressor.weight[:count] = copying_weights(first, count, regressor.weight.shape[2])
            first += count

    def check_names(self, key: str, names: Iterable[str]) -> None:
        """Raise if a config key names a markup that is not here, and that no checkpoint brings."""
        if not self._awaits_checkpoint and (unknown := sorted(set(names) - set(self))):
            raise ValueError(f"{key} names {unknown}, not among {list(self)}")

    def _add(self, markup: Markup) -> None:
        if markup.name not in self:
            self[markup.name] = Regressor(markup, *self._options)
        elif self[markup.name].markup != markup:
            raise ValueError(f"Two different markups are called {markup.name}")

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        if self._awaits_checkpoint:
            for key, value in state.items():
                if key.startswith(prefix) and key.endswith(".definition"):
                    markup = read_definition(value)
                    if markup.name not in self:
                        self._add(markup)
            self.to(self._anchor.device)
            self._awaits_checkpoint = False
        for name in self.optional_names & set(self):
            if f"{prefix}{name}.weight" not in state:
                del self[name]
        super()._load_from_state_dict(state, prefix, *args)


def read_definition(definition: Tensor) -> Markup:
    """The markup that a regressor's ``definition`` holds."""
    return Markup.from_dict(json.loads(definition.cpu().numpy().tobytes()))
