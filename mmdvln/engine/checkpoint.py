"""Checkpoints that hold plain data, and that a kill cannot leave half written."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner
from mmpose.registry import HOOKS

from mmdvln.models.stored import FORMAT_VERSION, VERSION_KEY, check_version


@HOOKS.register_module()
class PlainCheckpointHook(CheckpointHook):
    """MMEngine's ``CheckpointHook`` for a local folder, with the same arguments.

    MMEngine's checkpoints pickle its log history, which torch will not load since that can run
    code, and it deletes the old checkpoint before it writes the new one in place.
    """

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"][VERSION_KEY] = FORMAT_VERSION
        hub = checkpoint["message_hub"]
        info = {key: value for key, value in hub["runtime_info"].items() if _is_plain(value)}
        hub.update(log_scalars={}, runtime_info=info, resumed_keys=dict.fromkeys(info, True))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        meta = checkpoint.get("meta", {})
        check_version(meta.get(VERSION_KEY, 0))
        meta.pop("config", None)  # Runner.resume would execute it

    def _save_checkpoint_with_step(self, runner: Runner, step: int, meta: dict[str, Any]) -> None:
        folder, name = Path(self.out_dir), self.filename_tmpl.format(step)
        self.last_ckpt = str(folder / name)
        dropped = None
        if self.max_keep_ckpts > 0 and step not in self.keep_ckpt_ids:
            if len(self.keep_ckpt_ids) == self.max_keep_ckpts:
                dropped = folder / self.filename_tmpl.format(self.keep_ckpt_ids[0])
            self.keep_ckpt_ids.append(step)
            runner.message_hub.update_info("keep_ckpt_ids", list(self.keep_ckpt_ids))
        runner.save_checkpoint(
            self.out_dir,
            f"{name}.partial",
            save_optimizer=self.save_optimizer,
            save_param_scheduler=self.save_param_scheduler,
            meta=meta,
            by_epoch=self.by_epoch,
        )
        if is_main_process():
            (folder / f"{name}.partial").replace(folder / name)
            pointer = Path(runner.work_dir, "last_checkpoint.partial")
            pointer.write_text(self.last_ckpt, encoding="utf-8")
            pointer.replace(pointer.with_suffix(""))
            if dropped:
                dropped.unlink(missing_ok=True)


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str)
