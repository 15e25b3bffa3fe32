"""Resume on the config's schedule, which need not be the one that the checkpoint was made on."""

from __future__ import annotations

import warnings
from typing import Any

from mmengine.runner import EpochBasedTrainLoop, Runner


def follow_config(runner: Runner, checkpoint: dict[str, Any]) -> None:
    """Give a checkpoint the rates that the config would have reached at its step.

    MMEngine restores the old schedule whole, so a run that is made longer goes on at a rate of 0.
    """
    done, info = checkpoint["meta"]["iter"], checkpoint["message_hub"]["runtime_info"]
    if done > runner.max_iters:
        raise ValueError(f"It is at step {done}, past this run's last, {runner.max_iters}")
    if done == info.get("max_iters") and done < runner.max_iters:
        info["keep_ckpt_ids"] = []  # The finished run's checkpoints leave the rotation, and stay.

    schedulers = runner.param_schedulers
    # A schedule that follows the validation figures cannot be replayed.
    if not isinstance(schedulers, list) or any(hasattr(s, "need_val_args") for s in schedulers):
        return
    in_epochs = isinstance(runner.train_loop, EpochBasedTrainLoop)
    _replay(schedulers, done, len(runner.train_dataloader) if in_epochs else done + 1)
    checkpoint["param_schedulers"] = [scheduler.state_dict() for scheduler in schedulers]
    now = runner.optim_wrapper.state_dict()
    before = checkpoint.setdefault("optimizer", now)
    old, new = (state["param_groups"][0]["lr"] for state in (before, now))
    if old != new:
        runner.logger.warning(f"On this schedule the rate goes from {old:.3g} to {new:.3g}")
    before.update({key: now[key] for key in ("param_groups", "base_param_settings") if key in now})


def _replay(schedulers: list[Any], steps: int, epoch_length: int) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the optimizer has not stepped
        for step in range(1, steps + 1):
            for scheduler in schedulers:
                if not scheduler.by_epoch:
                    scheduler.step()
            for scheduler in schedulers if step % epoch_length == 0 else ():
                if scheduler.by_epoch:
                    scheduler.step()
