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
    parser.add_argument("--student", type=Path, help="label this config's training sets instead")
    parser.add_argument("--views", type=int, choices=(2, 4, 6), default=6, help="default: 6")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=0.012,
        help="how far the views may disagree, over the box's diagonal (default: %(default)s)",
    )
    parser.add_argument("--with", dest="other", type=Path, help="other labels to average with")
    args = parser.parse_args()
    try:
        config = read_config(args)
        from mmdvln.engine.launch import load_config
        from mmdvln.engine.teaching import teach

        out = args.out or Path(config.work_dir, "labels")
        student = load_config(args.student) if args.student else None
        options = {"student": student, "views": args.views, "other": args.other}
        teach(config, args.checkpoint, out, args.tolerance, **options)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
