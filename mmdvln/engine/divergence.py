"""Stop every process when any one's loss is not finite, and say which samples it had."""

from __future__ import annotations

from typing import Any

import torch
from mmengine.dist import all_gather_object, all_reduce

from mmdvln.datasets.targets import Targets

_FAR = 100  # crops' widths


def check_loss(loss: torch.Tensor, batch: dict[str, Any], iteration: int) -> None:
    """Raise a ``FloatingPointError`` on every rank, or on none."""
    bad = ~loss.detach().isfinite().reshape(1)
    count = bad.float()
    all_reduce(count)
    if not count.item():
        return
    reports = all_gather_object(_suspects(batch) if bad.item() else ([], []))
    faulty, others = ([name for report in reports for name in report[i]] for i in range(2))
    if faulty:
        cause = "These samples have labels or pixels that are not finite, or far outside the crop:"
    else:
        cause = "No sample looks wrong, so try a lower learning rate. The batch held:"
    heading = f"The loss is not finite at iteration {iteration}. The last checkpoint is sound."
    raise FloatingPointError("\n  ".join([f"{heading} {cause}", *(faulty or others)]))


def _suspects(batch: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The images of the samples that are plainly wrong, and those of all the samples."""
    if "data_samples" not in batch:  # A detector's scenes are composed, and have no names.
        return [], []
    targets = Targets.gather(batch["data_samples"])
    wrong = ~(targets.labels.abs() < _FAR).flatten(1).all(1).cpu()
    wrong |= torch.tensor([not image.isfinite().all() for image in batch["inputs"]])
    return [name for name, bad in zip(targets.images, wrong, strict=True) if bad], targets.images
