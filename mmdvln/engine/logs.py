"""Logs that MMPose's ``analyze_logs.py`` can read."""

from __future__ import annotations

from typing import Any

from mmengine.runner import LogProcessor, Runner
from mmpose.registry import LOG_PROCESSORS

from mmdvln.models.heads.markup_head import MarkupHead


@LOG_PROCESSORS.register_module()
class FaceLogProcessor(LogProcessor):
    """MMEngine's ``LogProcessor``, with the two keys that MMPose's ``analyze_logs.py`` expects.

    That script skips the lines without an ``epoch``, so a run that counts steps is logged as one
    epoch. It plots ``loss_kpt`` by default, which here is the sum of the markups' losses.
    """

    def get_log_after_iter(
        self, runner: Runner, batch_idx: int, mode: str
    ) -> tuple[dict[str, Any], str]:
        scalars, text = super().get_log_after_iter(runner, batch_idx, mode)
        if mode == "train":
            scalars.setdefault("epoch", 1)
            head = getattr(getattr(runner.model, "module", runner.model), "head", None)
            names = head.table.rows if isinstance(head, MarkupHead) else ()
            keys = [f"{prefix}_{name}" for name in names for prefix in ("loss", "loss_kpt")]
            if terms := [scalars[key] for key in keys if key in scalars]:
                scalars["loss_kpt"] = sum(terms)
        return scalars, text
