"""Samples a second of tools/train.py, against a bare PyTorch loop on the same network."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch
from mmengine.registry import init_default_scope

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.registry import MODELS, OPTIMIZERS

from mmdvln.engine.launch import load_config

_TRAIN = Path(__file__).parents[1] / "tools" / "train.py"
_WINDOW = 50  # steps that each logged time is the mean of


def bare_rate(path: str, windows: int) -> float:
    """The config's network, precision and optimizer on one ready batch, with a plain loss."""
    config = load_config(path)
    init_default_scope("mmpose")
    model, batch = MODELS.build(config.model), config.train_dataloader.batch_size
    optimizer = OPTIMIZERS.build({**config.optim_wrapper.optimizer, "params": model.parameters()})
    inputs = torch.randn(batch, model.data_preprocessor.mean.numel(), *2 * [model.input_size])
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    truth = torch.rand(batch, model.head.markup().num_points, 2)
    rates = []
    for _ in range(1 + windows):
        start = time.perf_counter()
        for _ in range(_WINDOW):
            with model.mixed_precision(inputs.device):
                loss = (model(inputs, None)[0] - truth).norm(dim=2).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        rates.append(batch * _WINDOW / (time.perf_counter() - start))
    return statistics.median(rates[1:])


def train_rate(path: str, windows: int, warm_up: int) -> tuple[float, float]:
    """The rate after ``warm_up`` windows, and the peak memory of all its processes in GB."""
    steps = _WINDOW * (warm_up + windows)
    options = [f"train_cfg.max_iters={steps}", f"default_hooks.logger.interval={_WINDOW}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, str(_TRAIN), path, "--work-dir", folder, "--no-validate"]
        run = psutil.Popen([*command, "--cfg-options", *options], stdout=subprocess.DEVNULL)
        peak = 0
        while run.poll() is None:
            peak = max(peak, _memory(run))
            time.sleep(5)
        if run.returncode:
            raise SystemExit(f"Training {path} failed")
        log = next(Path(folder).glob("*/vis_data/scalars.json")).read_text(encoding="utf-8")
    timed = range(_WINDOW * (warm_up + 1), steps + 1, _WINDOW)  # MMEngine logs other steps too
    lines = map(json.loads, log.splitlines())
    seconds = statistics.median(line["time"] for line in lines if line["step"] in timed)
    return load_config(path).train_dataloader.batch_size / seconds, peak / 1e9


def _memory(run: psutil.Process) -> int:
    """Proportional sets, in which the pages that workers share count once."""
    try:
        return sum(one.memory_full_info().pss for one in (run, *run.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", default="configs/dvln/cpu/tiny_300w.py")
    parser.add_argument("--rounds", type=int, default=3, help="how often the two take turns")
    parser.add_argument("--windows", type=int, default=3, help="timed spans of 50 steps a round")
    parser.add_argument("--warm-up", type=int, default=1, help="spans that fill the image cache")
    args = parser.parse_args()
    rows = []
    for _ in range(args.rounds):
        bare = bare_rate(args.config, args.windows)
        rate, memory = train_rate(args.config, args.windows, args.warm_up)
        rows.append((bare, rate, rate / bare, memory))
    bare, rate, ratio, memory = map(statistics.median, zip(*rows, strict=True))
    print("| Bare loop, samples/s | `tools/train.py` | Ratio | Peak memory |\n|---|---|---|---|")
    print(f"| {bare:.0f} | {rate:.0f} | {ratio:.2f} | {memory:.1f} GB |")


if __name__ == "__main__":
    main()
