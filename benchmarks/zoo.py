"""Add finished runs to the model zoo: their logs, weights, sizes, test errors and speed."""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from torch.utils.flop_counter import FlopCounterMode

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.registry import MODELS

from benchmarks import zoo_index
from benchmarks.samples import load
from benchmarks.setting import start
from benchmarks.speed import race
from mmdvln import Landmarker
from mmdvln.deploy.export import export
from mmdvln.engine.launch import evaluate, load_config
from mmdvln.geometry import width_height
from mmdvln.models.stored import find_checkpoint


def whole_log(config: Config) -> Path:
    """The log of the run that took the config's schedule from its first step to its last."""
    last_step = config.train_cfg.max_iters
    for path in sorted(Path(config.work_dir).glob("*/vis_data/scalars.json"), reverse=True):
        steps = [line["step"] for line in _training_lines(path)]
        if steps and steps[0] <= config.default_hooks.logger.interval and steps[-1] == last_step:
            return path
    raise ValueError(f"{config.work_dir} has no log of an unbroken run of {last_step} steps")


def training_minutes(log: Path) -> int:
    """The steps times the first decile of their times, which other work on the machine spares."""
    lines = _training_lines(log)
    seconds = statistics.quantiles([line["time"] for line in lines], n=10)[0]
    return round(lines[-1]["step"] * seconds / 60)


def network_size(config: Config) -> dict[str, int]:
    """Parameters, and the multiply-adds for one face, which MMPose calls FLOPs."""
    model = MODELS.build(config.model).eval()
    width, height = width_height(config.codec.input_size)
    crop = torch.zeros(1, len(config.model.data_preprocessor.mean), height, width)
    with FlopCounterMode(display=False) as counter:
        model.requires_grad_(False)(crop, None)
    # With one of our own heads, that call has taken the mirrored pass too.
    passes = 2 if model.test_cfg.get("flip_test") and not getattr(model, "own_head", False) else 1
    parameters = sum(weights.numel() for weights in model.parameters())
    return {"Parameters": parameters, "FLOPs": passes * counter.get_total_flops() // 2}


def speed(model: Path) -> dict[str, float]:
    """An exported file's time for a face in a given box, side by side with ``fast``."""
    faces = load(Path("data/300w"), "val", 50)
    finders = {"model": Landmarker(model), "fast": Landmarker("fast")}
    calls = {
        name: [partial(find, face.image, [face.box], refine=False) for face in faces]
        for name, find in finders.items()
    }
    own, fast = race(calls, rounds=7).values()
    return {
        "CPU time (ms)": round(statistics.median(own.tolist()), 2),
        "CPU time over fast": round(statistics.median((own / fast).tolist()), 1),
    }


def publish(path: Path) -> dict[str, Any]:
    """Copy a run's files into the zoo, and return its entry for the index."""
    name, config = path.stem, load_config(path)
    log, kept_log = whole_log(config), Path("zoo", "logs", f"{name}.json")
    weights = Path("zoo", f"{name}.safetensors") if name in zoo_index.WITH_WEIGHTS else None
    checkpoint = find_checkpoint(config.work_dir)
    kept_log.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(log, kept_log)
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch, "model.onnx")
        export(config.copy(), checkpoint, exported, int8=True, weights_out=weights)
        times = speed(exported)
    figures = evaluate(config, str(weights or checkpoint))
    if "merl_aflw/box_diagonal" in figures:
        exact = load_config(path, zoo_index.EXACT_LABELS, Path(config.work_dir, "exact_labels"))
        figures |= evaluate(exact, str(weights or checkpoint))
    return {
        "Name": name,
        "In Collection": "DVLN",
        "Config": path.as_posix(),
        "Metadata": {
            "Input Size": list(width_height(config.codec.input_size)),
            **network_size(config),
            **times,
            "Batch Size": config.train_dataloader.batch_size,
            "Iterations": config.train_cfg.max_iters,
            "Training Time (min)": training_minutes(log),
        },
        "Results": zoo_index.results(figures),
        "Training Log": kept_log.as_posix(),
        **({"Weights": weights.as_posix()} if weights else {}),
    }


def _training_lines(log: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, log.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if "loss" in line]


def run(args: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    for path in args.configs:
        zoo_index.add(publish(path))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+", type=Path, help="each trained in work_dirs/<name>")
    parser.set_defaults(split="test")
    start(parser, run)
