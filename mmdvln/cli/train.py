"""Train a DA-Net or a CD-Net from a config."""

from __future__ import annotations

import argparse

from mmdvln.cli.options import (
    add_config_arguments,
    add_drawing_arguments,
    enable_drawing,
    read_config,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_config_arguments(parser)
    add = parser.add_argument
    add("--resume", nargs="?", const="auto", help="go on from the latest checkpoint, or this one")
    add("--overwrite", action="store_true", help="delete an earlier run's checkpoints")
    add("--no-validate", action="store_true", help="do not score the validation faces")
    add("--amp", action="store_true", help="mixed precision: float16 on a GPU, bf16 on a CPU")
    add("--auto-scale-lr", action="store_true", help="scale the rate with the whole batch's size")
    add_drawing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Train."""
    config = read_config(args)
    from mmdvln.engine.launch import train

    if args.no_validate:
        config.val_cfg = config.val_dataloader = config.val_evaluator = None
    if args.amp:
        config.optim_wrapper.type = "AmpOptimWrapper"
    if args.auto_scale_lr:
        if "base_batch_size" not in config.get("auto_scale_lr", {}):
            raise ValueError(
                f"{args.config} does not say which batch its rate is for. "
                "Add auto_scale_lr = dict(base_batch_size=...)"
            )
        config.auto_scale_lr.enable = True
    enable_drawing(config, args)
    train(config, args.resume, args.overwrite)
    return 0
