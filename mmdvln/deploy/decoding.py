"""One of MMPose's heads as a ``PointReader`` that can be traced: its outputs, then its codec."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from mmdvln.deploy.codecs import DECODERS
from mmdvln.geometry import width_height
from mmdvln.models.heads.host_reader import HostReader

HEADS = ("HeatmapHead", "ViPNASHead", "CPMHead", "MSPNHead", "SimCCHead", "RTMCCHead", "RTMWHead")
REGRESSION_HEADS = ("RegressionHead", "RLEHead", "IntegralRegressionHead", "DSNTHead")
"""With ``HEADS``, those whose ``predict`` is known to do what ``CodecReader`` does."""


class CodecReader(HostReader):
    """Every markup's head runs, and only the rows that are asked for are decoded."""

    def forward(self, feats: Any, rows: Tensor) -> tuple[Tensor, ...]:
        return self._decode(self._encoded(feats, rows))

    def flip_tested(
        self, feats: Any, mirrored_feats: Any, rows: Tensor, test_cfg: dict[str, Any]
    ) -> tuple[Tensor, ...]:
        """MMPose's flip test, which averages the head's outputs and then decodes them."""
        plain = self._encoded(feats, rows)
        twins = torch.as_tensor(self.table.flip)[rows]
        mirrored = self._mirror(self._encoded(mirrored_feats, twins), test_cfg)
        flips = self.by_row([float(bool(markup.flip)) for markup in self.table.markups], rows) > 0
        means = [
            torch.where(flips.reshape(-1, *[1] * (one.dim() - 2)), (one + other) / 2, one)
            for one, other in zip(plain, mirrored, strict=True)
        ]
        return self._decode(means)

    def _encoded(self, feats: Any, rows: Tensor) -> list[Tensor]:
        """What the codec decodes, each ``(B, R, ...)``."""
        outputs = [_for_the_codec(head, head(feats)) for head in self.heads]
        return [torch.cat(table, 1).index_select(1, rows) for table in zip(*outputs, strict=True)]

    def _decode(self, encoded: list[Tensor]) -> tuple[Tensor, ...]:
        codec = self.heads[0].decoder  # The heads are built from one config.
        return DECODERS[type(codec).__name__](codec, *encoded)

    def _mirror(self, encoded: list[Tensor], test_cfg: dict[str, Any]) -> list[Tensor]:
        """The outputs for a mirrored crop, mirrored back. Their rows are swapped already."""
        first, *others = encoded
        if type(self.heads[0]).__name__ in REGRESSION_HEADS:
            shift = (
                1 / width_height(self.input_size)[0] if test_cfg.get("shift_coords", True) else 0
            )
            return [torch.cat([1 - shift - first[..., :1], first[..., 1:]], 2)]
        if others:  # SimCC's bins across and down
            return [first.flip(2), *others]
        maps = first.flip(-1)
        if maps.dim() == 5 and test_cfg.get("flip_mode") == "udp_combined":
            maps = maps * torch.tensor([1.0, -1.0, 1.0])[:, None, None]
        if test_cfg.get("shift_heatmap", False):
            maps = torch.cat([maps[..., :1], maps[..., :-1]], -1)
        return [maps]


def raw_outputs(outputs: Any) -> dict[str, Tensor]:
    """What one of MMPose's heads gives, by MMDeploy's names. Of several stages, the last."""
    outputs = outputs[-1] if isinstance(outputs, list) else outputs
    if isinstance(outputs, Tensor):
        return {"output": outputs}
    if [output.dim() for output in outputs] == [3, 3]:
        return dict(zip(("simcc_x", "simcc_y"), outputs, strict=True))
    return {f"output{index or ''}": output for index, output in enumerate(outputs)}


def count_points(head: Any, feats: Any) -> int:
    """How many points one of MMPose's heads predicts."""
    return int(_for_the_codec(head, head(feats))[0].shape[1])


def _for_the_codec(head: Any, outputs: Any) -> list[Tensor]:
    named = raw_outputs(outputs)
    if "output" not in named:
        return list(named.values())
    output = named["output"]
    if type(head).__name__ == "RLEHead":
        return [torch.cat([output[..., :2], output[..., 2:].sigmoid()], 2)]
    if getattr(head.decoder, "heatmap_type", None) == "combined":
        channels, height, width = map(int, output.shape[1:])
        return [output.reshape(-1, channels // 3, 3, height, width)]
    return [output]
