"""Train a DA-Net or a CD-Net from a config."""

from __future__ import annotations

import argparse

from mmdvln.cli.options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_config_arguments(parser)
    add = parser.add_argument
    add("--resume", nargs="?", const="auto", help="go on from the latest checkpoint, or this one")
    add("--no-validate", action="store_true", help="do not score the validation faces")


def run(args: argparse.Namespace) -> int:
    """Train."""
    config = read_config(args)
    from mmdvln.engine.launch import train

    if args.no_validate:
        config.val_cfg = config.val_dataloader = config.val_evaluator = None
    train(config, args.resume)
    return 0
