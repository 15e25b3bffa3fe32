"""Checkpoints that hold plain data, and that a kill cannot leave half written."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import CheckpointHook
from mmengine.runner import BaseLoop, Runner
from mmpose.registry import HOOKS

from mmdvln.engine.inheriting import ProvenanceHook
from mmdvln.engine.resuming import follow_config
from mmdvln.engine.runner import FaceRunner
from mmdvln.engine.work_folder import check_unused, checkpoint_to_resume
from mmdvln.files.reading import check_version
from mmdvln.files.writing import replacing, write_whole
from mmdvln.models.stored import FORMAT_VERSION, VERSION_KEY
from mmdvln.models.trained_side import check_side


@HOOKS.register_module()
class PlainCheckpointHook(CheckpointHook, ProvenanceHook):
    """MMEngine's ``CheckpointHook`` for a local folder, with the same arguments.

    It writes atomically, and stores only plain data, which ``torch.load`` accepts without running
    code. A resumed run follows its config's schedule. Checkpoints carry their weights' terms, and
    a folder that holds another run's is refused.
    """

    def before_run(self, runner: Runner) -> None:
        """Under MMPose's own script, make the checks that ours has made by now."""
        training = isinstance(runner._train_loop, BaseLoop)
        if isinstance(runner, FaceRunner) or not (training and runner.cfg.get("work_dir")):
            return
        if runner._resume and not runner._load_from:
            checkpoint_to_resume(runner.cfg)
        else:
            check_unused(runner.cfg)

    def before_train(self, runner: Runner) -> None:
        ProvenanceHook.before_train(self, runner)
        # MMEngine deletes the files that these name, and they came from a checkpoint.
        info, given = runner.message_hub.runtime_info, self.out_dir not in (None, runner.work_dir)
        folder = Path(self.out_dir, Path(runner.work_dir).name) if given else Path(runner.work_dir)
        for key in [key for key in info if key.startswith("best_ckpt")]:
            name = Path(str(info[key])).name
            info[key] = str(folder / name) if re.fullmatch(r"best_.*\.pth", name) else None
        if "keep_ckpt_ids" in info:
            info["keep_ckpt_ids"] = [step for step in info["keep_ckpt_ids"] if type(step) is int]
        super().before_train(runner)
        for leftover in folder.glob("*.pth*.partial") if is_main_process() else ():  # of a kill
            leftover.unlink()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        for key, value in checkpoint["state_dict"].items():
            if not value.isfinite().all():
                raise FloatingPointError(
                    f"{key} is not finite after iteration {checkpoint['meta']['iter']}, so nothing "
                    "was saved. The last checkpoint is sound; try a lower learning rate."
                )
        ProvenanceHook.before_save_checkpoint(self, runner, checkpoint)
        checkpoint["meta"][VERSION_KEY] = FORMAT_VERSION
        hub = checkpoint["message_hub"]
        info = {key: value for key, value in hub["runtime_info"].items() if _is_plain(value)}
        hub.update(log_scalars={}, runtime_info=info, resumed_keys=dict.fromkeys(info, True))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        meta = checkpoint.get("meta", {})
        check_version(meta.get(VERSION_KEY, 0), FORMAT_VERSION, "The checkpoint")
        ProvenanceHook.after_load_checkpoint(self, runner, checkpoint)
        meta.pop("config", None)  # Runner.resume would execute it
        # The hub must go on describing this run, whose config our components check.
        checkpoint.get("message_hub", {}).get("runtime_info", {}).pop("cfg", None)
        if side := getattr(getattr(runner.model, "module", runner.model), "side", None):
            check_side(checkpoint, side)
        if not runner._resume:
            return
        if "iter" not in meta or "message_hub" not in checkpoint:
            raise ValueError("It holds weights alone, so there is no run to resume; use load_from")
        # The optimizer's state goes by position, and not by name as the weights do.
        stored, own = _markups(checkpoint["state_dict"]), _markups(runner.model.state_dict())
        if stored != own:
            raise ValueError(
                f"The checkpoint's markups are {stored} and the config's are {own}. A run resumes "
                "only with the same ones in the same order; to change them, use load_from."
            )
        if runner._train_loop is not None:
            follow_config(runner, checkpoint)

    def _save_checkpoint_with_step(self, runner: Runner, step: int, meta: dict[str, Any]) -> None:
        folder, name = Path(self.out_dir), self.filename_tmpl.format(step)
        self.last_ckpt = str(folder / name)
        dropped = None
        if self.max_keep_ckpts > 0 and step not in self.keep_ckpt_ids:
            if len(self.keep_ckpt_ids) == self.max_keep_ckpts:
                dropped = folder / self.filename_tmpl.format(self.keep_ckpt_ids[0])
            self.keep_ckpt_ids.append(step)
            runner.message_hub.update_info("keep_ckpt_ids", list(self.keep_ckpt_ids))
        _Careful(runner).save_checkpoint(
            self.out_dir,
            name,
            save_optimizer=self.save_optimizer,
            save_param_scheduler=self.save_param_scheduler,
            meta=meta,
            by_epoch=self.by_epoch,
        )
        if is_main_process():
            write_whole(Path(runner.work_dir, "last_checkpoint"), self.last_ckpt.encode())
            if dropped:
                dropped.unlink(missing_ok=True)

    def _save_best_checkpoint(self, runner: Runner, metrics: dict[str, float]) -> None:
        """Hide the best files so far from MMEngine, and delete each once it has a successor."""
        if not self.save_best:
            return
        single = len(self.key_indicators) == 1
        paths: Any = vars(self) if single else self.best_ckpt_path_dict
        before = {key: paths[key] for key in (["best_ckpt_path"] if single else paths)}
        paths.update(dict.fromkeys(before))
        super()._save_best_checkpoint(_Careful(runner), metrics)
        for key, old in before.items():
            paths[key] = paths[key] or old
            if old and old != paths[key] and is_main_process():
                Path(old).unlink(missing_ok=True)


class _Careful:
    """A runner whose checkpoints get their names only once they are whole on the disk."""

    def __init__(self, runner: Runner) -> None:
        self._runner: Runner = runner._runner if isinstance(runner, _Careful) else runner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def save_checkpoint(self, out_dir: str, filename: str, **options: Any) -> None:
        if not is_main_process():
            return
        try:
            with replacing(Path(out_dir, filename), durable=True) as partial:
                self._runner.save_checkpoint(out_dir, partial.name, **options)
        except OSError as error:
            cause = error.strerror or error
            raise OSError(f"{Path(out_dir, filename)} was not saved: {cause}") from error


def _markups(state: dict[str, Any]) -> list[str]:
    found = (re.search(r"head\.regressors\.([^.]+)\.definition$", key) for key in state)
    return [match[1] for match in found if match]


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str)
