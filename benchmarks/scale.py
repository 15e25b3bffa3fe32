"""Start-up time and memory of training's loader as a set grows to 100,000 faces."""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.setting import figure, options, positive, start, table
from mmdvln.labels import read_faces

BATCH = 64


def grow(source: Path, root: Path, first: int, count: int) -> None:
    """Fill a folder up to ``count`` faces with links to a real set's, each under a new name."""
    faces = read_faces(source, "train")
    for index in range(first, count):
        face, stem = faces[index % len(faces)], root / f"part{index // 5000}" / f"face{index}"
        stem.parent.mkdir(exist_ok=True)
        stem.with_suffix(".pts").symlink_to(Path(face.source).resolve())
        stem.with_suffix(face.image.suffix).symlink_to(face.image.resolve())


def measure(root: Path, workers: int, cache_mb: int, samples: int) -> list[float]:
    """In a new process: seconds to the first batch, then MB for the index, the cache and all."""
    from mmdvln.configs import FOLDER
    from mmengine.logging import MMLogger
    from mmengine.registry import init_default_scope
    from mmpose.registry import DATASETS
    from torch.utils.data import DataLoader

    from mmdvln.datasets.targets import collate_faces
    from mmdvln.dvln import MultiDatasetSampler
    from mmdvln.engine.launch import load_config

    def megabytes(cache: bool = False) -> float:
        """Proportional set size, which counts a shared page once over the processes."""
        own = psutil.Process()
        maps = (one for process in (own, *own.children()) for one in process.memory_maps())
        # Linux lists an anonymous shared mapping under /dev/zero.
        return sum(one.pss for one in maps if not cache or "/dev/zero" in one.path) / 2**20

    config = load_config(FOLDER / "dvln/cpu/tiny_300w.py").train_dataloader.dataset
    config.update(datasets=[{"data_root": str(root), "markup": "ibug68"}], cache_mb=cache_mb)
    init_default_scope("mmpose")
    MMLogger.get_instance("scale", log_level="ERROR")
    before, began = megabytes(), time.perf_counter()
    dataset = DATASETS.build(config)
    loader = DataLoader(
        *(dataset, BATCH),
        sampler=MultiDatasetSampler(dataset, seed=0),
        num_workers=workers,
        collate_fn=collate_faces,
        multiprocessing_context="fork",
    )
    batches = iter(loader)
    next(batches)
    seconds, index = time.perf_counter() - began, megabytes() - before
    for _ in itertools.islice(batches, samples // BATCH):
        pass
    return [seconds, index, megabytes(cache=True), megabytes() - before]


def run(args: argparse.Namespace) -> None:
    rows, made = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for count, workers in ((args.faces // 10, 2), (args.faces, 2), (args.faces, 4)):
            grow(args.data / "300w", Path(folder), made, count)
            made = count
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                job = pool.submit(measure, Path(folder), workers, args.cache_mb, args.samples)
                seconds, *memory = job.result()
            rows.append([f"{count:,}", workers, figure(seconds, 1, " s"), *map(round, memory)])
    header = ["Faces", "Workers", "To the first batch", "MB by then", "Cache, MB", "MB at the end"]
    table(
        f"{args.samples:,} samples under a cap of {args.cache_mb} MB, beyond the imports",
        header,
        rows,
    )


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--faces", type=positive, default=100_000, help="in the larger set")
    parser.add_argument("--cache-mb", type=positive, default=256)
    parser.add_argument("--samples", type=positive, default=20_000, help="to draw from each")
    start(parser, run)
