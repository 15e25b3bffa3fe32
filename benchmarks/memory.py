"""Peak memory for a 12-megapixel photo, and for ten times as many frames or files."""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks import clips, processes
from benchmarks.samples import Sample
from benchmarks.setting import figure, label, options, positive, start, table
from mmdvln.media import VideoWriter, write_image


def peak(code: str) -> float:
    """A program's peak resident memory in MB."""
    # Not getrusage: a child's ru_maxrss starts from its parent's.
    status = processes.execute(f"{code}\nprint(open('/proc/self/status').read())")
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[-1]) * 1024 / 1e6


def large_photo(args: argparse.Namespace, stage: Sample, folder: Path) -> Iterator[list[str]]:
    path = folder / "large.jpg"
    write_image(path, cv2.resize(stage.image[40:-40], (4000, 3000), interpolation=cv2.INTER_CUBIC))
    programs = {f"`{processes.IMPORTS}`": processes.IMPORTS, **processes.one_photo(args, path)}
    for name, code in programs.items():
        yield [name, figure(peak(code), 0)]


def growth(args: argparse.Namespace, stage: Sample, folder: Path) -> Iterator[list[str]]:
    counts = args.count, 10 * args.count
    for count in counts:
        with VideoWriter(folder / f"{count}.mp4", clips.FPS) as film:
            for index, frame in enumerate(clips.frames(stage, clips.views("sway", count))):
                film.write(frame)
                write_image(folder / str(count) / f"{index}.jpg", frame)
    for model in args.models:
        for kind, suffix in (("Frames", ".mp4"), ("Files", "")):
            few, many = (peak(processes.predict(model, folder / f"{n}{suffix}")) for n in counts)
            yield [label(model), kind, *(figure(value, 1) for value in (few, many, many - few))]


def run(args: argparse.Namespace) -> None:
    stage = clips.load_stages(args, 1)[0]
    with tempfile.TemporaryDirectory() as folder:
        table(
            "A 4000 x 3000 JPEG", ["", "Peak, MB"], large_photo(args, stage, Path(folder)), "photo"
        )
        table(
            "Peak memory of `mmdvln predict`, in MB",
            ["Model", "Input", str(args.count), str(10 * args.count), "Growth"],
            growth(args, stage, Path(folder)),
            "growth",
        )


if __name__ == "__main__":
    parser = options(__doc__, ["dlib", "mediapipe"])
    parser.add_argument("--count", type=positive, default=100, help="the shorter run's length")
    start(parser, run)
