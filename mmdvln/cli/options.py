"""What the commands that read a config share. They need the ``train`` extra."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any

from mmdvln.extras import require

if TYPE_CHECKING:
    from mmengine.config import Config


class _Overrides(argparse.Action):
    """MMEngine's ``DictAction``, imported only when it is used."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        require_training()
        from mmengine.config import DictAction

        DictAction(self.option_strings, self.dest)(*args, **kwargs)


def add_config_arguments(parser: argparse.ArgumentParser, launcher: bool = True) -> None:
    """Declare the config and the options that change it."""
    add = parser.add_argument
    add("config", help="a config file")
    add("--work-dir", help="for logs and checkpoints (default: work_dirs/ and the config's name)")
    add("--cfg-options", nargs="+", action=_Overrides, metavar="KEY=VALUE", help="override keys")
    if launcher:
        add("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
        add("--local-rank", "--local_rank", type=int, default=0, help=argparse.SUPPRESS)


def add_drawing_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare MMPose's options for drawing predictions."""
    add = parser.add_argument
    add("--show-dir", help="draw predictions, under the run's folder in the work folder")
    add("--interval", type=int, default=1, help="in validation, draw one face in this many batches")


def enable_drawing(config: Config, args: argparse.Namespace) -> None:
    """Turn the visualization hook on, if ``--show-dir`` asks."""
    if args.show_dir is not None:
        hook = {"type": "PoseVisualizationHook", **config.default_hooks.get("visualization", {})}
        given = {"enable": True, "out_dir": args.show_dir, "interval": args.interval}
        config.default_hooks.visualization = hook | given


def read_config(args: argparse.Namespace) -> Config:
    """The config that the arguments describe."""
    require_training()
    from mmdvln.engine.launch import load_config

    config = load_config(args.config, args.cfg_options, args.work_dir)
    if "launcher" in args:
        os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
        # Under torchrun, processes that did not join would all write the same checkpoints.
        joins = args.launcher == "none" and "TORCHELASTIC_RUN_ID" in os.environ
        config.launcher = "pytorch" if joins else args.launcher
    return config


def require_training() -> None:
    require("train", "This command", "mmpose")
    import mmdvln.host  # noqa: F401
