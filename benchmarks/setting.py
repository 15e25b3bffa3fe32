"""What every benchmark shares: its options, one core, and Markdown tables."""

from __future__ import annotations

import argparse
import math
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from benchmarks.peers import DLIB_MODEL
from mmdvln.runtime.model import SHIPPED


def options(description: str | None, peers: Sequence[str] = ()) -> argparse.ArgumentParser:
    """A parser with the shared options, and those of the peers that a benchmark compares with."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--models", nargs="+", default=SHIPPED, help="names or exported files")
    add("--data", type=Path, default=Path("data"), help="the datasets' folder")
    add("--split", choices=("val", "test"), default="val", help="default: val; tune on no other")
    add("--limit", type=positive, metavar="N", help="use N evenly spaced faces of each set")
    if peers:
        add("--peers", nargs="*", choices=peers, default=peers, help="name none to run alone")
        add("--dlib-model", type=Path, default=DLIB_MODEL, help="dlib's 68-point predictor")
    return parser


def positive(text: str) -> int:
    """An option's count."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def start(parser: argparse.ArgumentParser, run: Callable[[argparse.Namespace], None]) -> None:
    """Hold this process and its children to one core, name the machine, and run."""
    args = parser.parse_args()
    core = max(os.sched_getaffinity(0))
    for thread in os.listdir("/proc/self/task"):  # NumPy's have started already.
        os.sched_setaffinity(int(thread), {core})
    cv2.setNumThreads(1)
    about = Path("/proc/cpuinfo").read_text()
    name = [*re.findall(r"model name\s*: (.*)", about), platform.machine()][0]
    print(
        f"<!-- machine -->\nOne core of {name}, {'with' if 'vnni' in about else 'without'} VNNI; "
        f"Python {platform.python_version()}, "
        f"ONNX Runtime {onnxruntime.__version__}, OpenCV {cv2.__version__}; {args.split} faces."
    )
    try:
        run(args)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")


def half(files: Iterable[Path], args: argparse.Namespace) -> list[Path]:
    """Of files with no split of their own: by name, every other one is for validation."""
    return sorted(files)[args.split == "test" :: 2][: args.limit]


def label(model: str) -> str:
    """What a table calls a model."""
    return f"`{Path(model).stem}`"


def figure(value: float, digits: int = 2, unit: str = "") -> str:
    """A number for a table, or a dash for one that could not be measured."""
    return "-" if math.isnan(value) else f"{value:.{digits}f}{unit}"


def percent(share: float, digits: int = 2) -> str:
    """A share for a table."""
    return figure(100 * share, digits, "%")


def interval(values: np.ndarray, digits: int = 2) -> str:
    """The mean of some shares in percent, with its 95% interval. NaN is left out."""
    known = 100 * values[~np.isnan(values)]
    if len(known) < 2:
        return "-"
    reach = 1.96 * known.std(ddof=1) / math.sqrt(len(known))
    return f"{known.mean():.{digits}f}% ± {reach:.{digits}f}"


def table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], key: str | None = None
) -> None:
    """Print a Markdown table, each row as soon as it is measured. The docs know it by ``key``."""
    mark = f"<!-- {key} -->\n" if key else ""
    print(f"\n### {title}\n\n{mark}| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
