"""Run comparisons, print their tables and plot their error curves. Finished runs are reused."""

from __future__ import annotations

import argparse
from pathlib import Path

import mmdvln.host  # noqa: F401  # isort: skip  # before MMEngine

from mmengine.config import DictAction

from mmdvln.engine.comparison import Comparison, run_all


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, help="comparisons, such as those in configs/comparisons")
    add("--work-dir", type=Path, default=Path("work_dirs"))
    add("--split", choices=["test", "val"], default="test")
    add("--jobs", type=int, default=1, help="how many runs at a time")
    add("--cfg-options", nargs="+", action=DictAction, help="override keys in every run")
    args = parser.parse_args()
    try:
        comparisons = [
            Comparison(f, args.work_dir, args.split, args.cfg_options) for f in args.files
        ]
        run_all(comparisons, args.jobs)
        for comparison in comparisons:
            print(
                f"\n{comparison.path.stem}, {args.split} faces, in percent\n\n{comparison.report()}"
            )
            print(f"\nError curves: {comparison.folder / args.split}_ced.png")
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
