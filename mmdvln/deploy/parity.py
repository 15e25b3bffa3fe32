"""Compare an exported file, run as the runtime runs it, with the PyTorch model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmpose.structures import PoseDataSample
from torch import Tensor

from mmdvln.deploy.crops import as_inputs
from mmdvln.deploy.graph import RowsModel
from mmdvln.geometry import width_height
from mmdvln.models.heads.host_reader import HostReader
from mmdvln.models.heads.multi_markup_head import MultiMarkupHead
from mmdvln.runtime.model import Model

PIXELS = 0.01
"""How far a float32 file's point may lie from PyTorch's, in the crop's pixels."""

CHANCE = 1e-3
"""How much its scores, and its chance of mirroring, may differ."""

MOST_TIES = 0.1
"""The share of a codec's points that may lie further off, while all their scores agree.

A codec takes the best of many cells. Where two are level, or the peak is flat, rounding decides.
"""

BATCHES = (1, 3, 8)


class ParityError(ValueError):
    """The exported file does not compute what the model does."""


class Parity(NamedTuple):
    """The share of a codec's points that rounding moved, and the others' largest distance in px."""

    distance: float
    ties: float


class _HostAnswers(HostReader):
    """What MMPose's own heads and codecs give, with their own flip test."""

    def flip_tested(
        self, feats: Any, mirrored_feats: Any, rows: Tensor, test_cfg: dict[str, Any]
    ) -> tuple[Tensor, ...]:
        size, several = width_height(self.input_size), isinstance(self.head, MultiMarkupHead)
        points, scores = [], []
        for markup in self.table.markups:
            head = self.head.heads[markup.name] if several else self.head
            about = {"input_size": size, "flip_indices": list(markup.flip or ())}
            options = {**test_cfg, "flip_test": bool(markup.flip), "output_heatmaps": False}
            given = [feats, mirrored_feats] if markup.flip else feats
            found = head.predict(given, [PoseDataSample(metainfo=about)], options)
            points.append(np.concatenate([instance.keypoints for instance in found]) / size)
            scores.append(np.concatenate([instance.keypoint_scores for instance in found]))
        return tuple(torch.tensor(np.concatenate(x, 1))[:, rows] for x in (points, scores))


@torch.no_grad()
def check_parity(model: Any, path: Path, images: Sequence[np.ndarray]) -> Parity:
    """Compare every markup, at several batch sizes.

    Raises:
        ParityError: If a point is off by ``PIXELS`` or a chance by ``CHANCE``, or on any NaN.
    """
    exported = Model(path)
    info = exported.info
    size = width_height(info.input_size)
    reader = _HostAnswers(model.head, info.markups, size) if info.codec else None
    reference = RowsModel(model, info, reader)
    table = np.arange(sum(markup.num_points for markup in info.markups))
    distances: dict[str, list[float]] = {markup.name: [] for markup in info.markups}
    order = np.random.default_rng(0).permutation(len(images))
    for indices in np.split(np.resize(order, sum(BATCHES)), np.cumsum(BATCHES)[:-1]):
        batch = [images[index] for index in indices]
        outputs = reference(as_inputs(model, info, batch), torch.from_numpy(table))
        wanted = {name: x.numpy() for name, x in zip(info.outputs, outputs, strict=True)}
        for markup in info.markups:
            rows = table[info.rows(markup.name)]
            found = dict(zip(info.outputs, exported.run(batch, rows), strict=True))
            where = f"for {markup.name} in a batch of {len(batch)}"
            kept = np.ones(len(batch), bool)
            for name, what in (("mirror", "the chance of mirroring"), ("quality", "the quality")):
                if name in found:
                    _require(abs(found[name] - wanted[name]), CHANCE, f"in {what} {where}")
            if "mirror" in found:
                # Rounding may tip a face that is on the fence, and then both answers are right.
                kept = (found["mirror"] > 0.5) == (wanted["mirror"] > 0.5)
            by_point = found.keys() & {"points", "scores", "depth"}
            gaps = {name: abs(found[name] - wanted[name][:, rows])[kept] for name in by_point}
            apart = np.linalg.norm(gaps["points"] * size, axis=2)
            if info.codec == "UDPHeatmap":  # For a map without a peak, it reads another point's.
                apart[wanted["scores"][:, rows][kept] <= 0] *= 0
            distances[markup.name] += apart.ravel().tolist()
            scale = np.abs(wanted["scores"]).max(initial=1)  # A codec's scores can be far over 1.
            _require(gaps["scores"] / scale, CHANCE, f"in a score {where}")
            if "depth" in gaps:
                _require(gaps["depth"] * size[0], PIXELS, f"px of depth {where}")
    for name, found_apart in distances.items():
        apart = np.sort(found_apart)
        spared = int(MOST_TIES * len(apart)) if info.codec and np.isfinite(apart).all() else 0
        _require(apart[: len(apart) - spared], PIXELS, f"px for {name}")
    apart = np.concatenate(list(distances.values()))
    return Parity(float(apart[apart <= PIXELS].max(initial=0)), float(np.mean(apart > PIXELS)))


def _require(differences: np.ndarray, limit: float, what: str) -> float:
    largest = float(differences.max(initial=0))
    if not largest <= limit:
        raise ParityError(
            f"the export differs from PyTorch by {largest:.3g} {what}; the limit is {limit}"
        )
    return largest
