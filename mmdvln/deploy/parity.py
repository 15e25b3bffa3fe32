"""Compare an exported file, run as the runtime runs it, with the PyTorch model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from mmdvln.deploy.crops import as_inputs
from mmdvln.deploy.graph import RowsModel
from mmdvln.models import DANet
from mmdvln.runtime.model import Model

PIXELS = 0.01
"""How far a float32 file's point may lie from PyTorch's, in the crop's pixels."""

CHANCE = 1e-3
"""How much its scores, and its chance of mirroring, may differ."""

BATCHES = (1, 3, 8)


class ParityError(ValueError):
    """The exported file does not compute what the model does."""


@torch.no_grad()
def check_parity(model: DANet, path: Path, images: Sequence[np.ndarray]) -> float:
    """Return the largest distance in pixels, over every markup and several batch sizes.

    Raises:
        ParityError: If it is over ``PIXELS``, if a chance is off by ``CHANCE``, or on any NaN.
    """
    exported = Model(path)
    info = exported.info
    reference = RowsModel(model, info)
    table = np.arange(sum(markup.num_points for markup in info.markups))
    distances = []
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
            apart = np.linalg.norm(gaps["points"], axis=2) * info.input_size
            distances.append(_require(apart, PIXELS, f"px {where}"))
            _require(gaps["scores"], CHANCE, f"in a score {where}")
            if "depth" in gaps:
                _require(gaps["depth"] * info.input_size, PIXELS, f"px of depth {where}")
    return max(distances)


def _require(differences: np.ndarray, limit: float, what: str) -> float:
    largest = float(differences.max(initial=0))
    if not largest <= limit:
        raise ParityError(
            f"the export differs from PyTorch by {largest:.3g} {what}; the limit is {limit}"
        )
    return largest
