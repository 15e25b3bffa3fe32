"""Label a trained DA-Net's training faces in all of its markups, for another network to learn."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmdvln.cli.options import add_config_arguments, read_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_config_arguments(parser, launcher=False)
    parser.add_argument("checkpoint", nargs="?", help="default: the config's latest")
    parser.add_argument("--out", type=Path, help="a folder (default: labels in the work folder)")
    args = parser.parse_args()
    try:
        config = read_config(args)
        from mmdvln.engine.teaching import teach

        teach(config, args.checkpoint, args.out or Path(config.work_dir, "labels"))
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
