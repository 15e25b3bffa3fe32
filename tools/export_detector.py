"""Export a trained face detector in int8."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmdvln.cli.options import add_config_arguments, read_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_config_arguments(parser, launcher=False)
    parser.add_argument("checkpoint", nargs="?", help="default: the config's latest")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the .onnx file to write")
    args = parser.parse_args()
    try:
        config = read_config(args)
        from mmdvln.deploy.detector import export_detector

        export_detector(config, args.checkpoint or config.work_dir, args.out)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
