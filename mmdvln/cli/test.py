"""Score a checkpoint on a config's test or validation faces."""

from __future__ import annotations

import argparse
import json

from mmdvln.cli.options import add_config_arguments, read_config
from mmdvln.formats.files import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_config_arguments(parser)
    add = parser.add_argument
    add("checkpoint", nargs="?", help="a file or a work folder (default: the config's own)")
    add("--split", choices=["test", "val"], default="test")
    add("--out", help="also write the figures to this JSON file")


def run(args: argparse.Namespace) -> int:
    """Evaluate."""
    config = read_config(args)
    from mmdvln.engine.launch import evaluate

    metrics = evaluate(config, args.checkpoint, args.split)
    if args.out:
        write_whole(args.out, json.dumps(metrics, indent=1).encode())
    return 0
