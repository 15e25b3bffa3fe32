"""MMEngine's runner, made to check its config, load only data, and run on several CPUs."""

from __future__ import annotations

import atexit
import copy
import gc
import os
import pickle
import subprocess
from datetime import timedelta
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.runner import Runner
from torch import nn

from mmdvln.datasets.metainfo import awaits_data, found_in
from mmdvln.engine.inheriting import ProvenanceHook
from mmdvln.markups import is_builtin
from mmdvln.models.stored import only_data, running_no_code
from mmdvln.settings.checks import check_config
from mmdvln.settings.named import apply_settings
from mmdvln.settings.tree import kind

# Where each launcher says a process's rank, the number of processes, and its rank on its node.
_RANK_VARIABLES = {
    "pytorch": ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
}


class FaceRunner(Runner):
    """Takes the same configs as ``Runner``. Without a GPU, a distributed run uses gloo."""

    @classmethod
    def from_cfg(cls, cfg: Config) -> Runner:
        """Apply the config's named settings and check it, before anything is built."""
        apply_settings(cfg)
        check_config(cfg)
        config = copy.deepcopy(cfg)
        _spell_out_found_markups(config)
        amp_on_cpu = _move_amp_into_the_model(config)
        runner = super().from_cfg(config)
        if not any(isinstance(hook, ProvenanceHook) for hook in runner.hooks):
            runner.register_hook(ProvenanceHook())
        if amp_on_cpu:
            runner.logger.info("With no GPU, --amp means bf16, if this processor has it")
        return runner

    def dump_config(self) -> None:
        """Only training saves its config. A test's would replace that, without the training."""
        if self._train_loop is not None:
            super().dump_config()

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.distributed and not (
            torch.cuda.is_available() or torch.distributed.is_initialized()
        ):
            _join_on_cpus(self.launcher, env_cfg.get("dist_cfg", {}))
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> Any:
        if self.distributed and not torch.cuda.is_available():
            unused = self.cfg.get("find_unused_parameters", False)
            usual = {"broadcast_buffers": False, "find_unused_parameters": unused}
            model_wrapper_cfg = {"device_ids": None, **(model_wrapper_cfg or usual)}
        return super().wrap_model(model_wrapper_cfg, model)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> Any:
        with only_data(filename):
            checkpoint = super().load_checkpoint(filename, *args, **kwargs)
        checkpoint.get("meta", {}).pop("config", None)  # resume() would execute it
        return checkpoint

    def _init_model_weights(self) -> None:
        try:
            with running_no_code():  # A Pretrained init_cfg loads a checkpoint too.
                super()._init_model_weights()
        except pickle.UnpicklingError as error:
            raise ValueError(
                "A checkpoint that the model's init_cfg names holds Python objects, which could "
                "run code and are never loaded. If you trust it, save its state_dict alone."
            ) from error


def is_first_process(launcher: str) -> bool:
    """Whether this is rank 0, or the only process. It can be asked before they have joined."""
    return launcher not in _RANK_VARIABLES or os.getenv(_RANK_VARIABLES[launcher][0], "0") == "0"


def _spell_out_found_markups(config: Config) -> None:
    """The config that is saved in the work folder then opens without the data."""
    head = config.model.get("head") or {}
    if any(map(awaits_data, head.get("markups") or ())):
        head["markups"] = list(map(_spelled_out, head["markups"]))


def _spelled_out(spec: Any) -> Any:
    if not awaits_data(spec) or (markup := found_in(spec)) is None:
        return spec
    return markup.name if is_builtin(markup) else markup.to_dict()


def _move_amp_into_the_model(config: Config) -> bool:
    """MMEngine's ``AmpOptimWrapper`` refuses a CPU, where our estimators cast by themselves."""
    wrapper = config.get("optim_wrapper")
    if kind(wrapper) != "AmpOptimWrapper" or get_device() != "cpu":
        return False
    if kind(config.model) not in ("DANet", "FlipArbiter"):
        return False
    config.optim_wrapper = {k: v for k, v in wrapper.items() if k not in ("loss_scale", "dtype")}
    config.optim_wrapper.type = "OptimWrapper"
    train_cfg = config.model.get("train_cfg") or {}
    config.model.train_cfg = {**train_cfg, "bf16": train_cfg.get("bf16") or "auto"}
    return True


def _join_on_cpus(launcher: str, options: dict[str, Any]) -> None:
    """Each launcher of MMEngine 0.10 picks a GPU, whether or not there is one."""
    names = _RANK_VARIABLES.get(launcher, ())
    if not names or not set(names[:2]) <= set(os.environ):
        raise ValueError(
            f"--launcher {launcher} needs {' and '.join(names[:2]) or 'another name'}; "
            "start it with torchrun, srun or mpirun"
        )
    rank, size, local_rank = (os.environ.get(name, "0") for name in names)
    os.environ.update(RANK=rank, WORLD_SIZE=size, LOCAL_RANK=local_rank)
    os.environ["MASTER_PORT"] = str(options.get("port") or os.environ.get("MASTER_PORT", 29500))
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        command = ["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]]
        os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    seconds = options.get("timeout")
    torch.distributed.init_process_group("gloo", timeout=seconds and timedelta(seconds=seconds))
    atexit.register(_leave_the_group)


def _leave_the_group() -> None:
    """End gloo's threads while Python lives. One that frees a tensor later aborts the process."""
    if torch.distributed.is_initialized():
        gc.collect()  # A finished runner's model still refers to the group.
        torch.distributed.destroy_process_group()
