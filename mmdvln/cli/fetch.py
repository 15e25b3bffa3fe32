"""Download YuNet, to use with --detector in place of the face detector that comes with mmdvln."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmdvln.files.writing import claim, write_together
from mmdvln.runtime.detection.yunet import fetch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("-o", "--out", type=Path, metavar="FILE", help="also save a copy, to name with --detector")
    add("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    """Print where the file is."""
    if args.out:
        claim(args.out, args.overwrite)
    path = fetch()
    if args.out:
        write_together({args.out: path.read_bytes()}, args.overwrite)
    print(args.out or path)
    return 0
