"""Short runs of the committed configs, on drawn faces."""

from pathlib import Path

import torch

import mmdvln.plugin  # noqa: F401
from mmdvln.engine.launch import load_config

CONFIGS = Path(__file__).parents[1] / "configs" / "dvln"
QUICK = {
    "train_cfg.max_iters": 4,
    "train_dataloader.batch_size": 8,
    "train_dataloader.num_workers": 0,
    "model.train_cfg.bf16": False,
}


def quick(name, work_dir, **options):
    """A config with a schedule of a few steps. In option names, ``__`` stands for a dot."""
    options = {key.replace("__", "."): value for key, value in options.items()}
    return load_config(CONFIGS / f"{name}.py", {**QUICK, **options}, work_dir)


def weights(runner):
    return {key: value.cpu() for key, value in runner.model.state_dict().items()}


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)
