"""From a config file and command-line options to a finished run."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from mmdvln.configs import FOLDER
from mmdvln.engine.runner import FaceRunner
from mmdvln.labels import DataError
from mmdvln.models.stored import find_checkpoint
from mmdvln.settings.named import apply_settings

_INSTEAD = (
    "With no data at all, `make demo` trains and tests on drawn faces.\n"
    "On 300-W alone, train configs/dvln/da_300w.py, or on a CPU configs/dvln/cpu/tiny_300w.py.\n"
    "docs/data.md gives each set's layout."
)


def load_config(
    path: str | Path, options: Mapping[str, Any] | None = None, work_dir: str | Path | None = None
) -> Config:
    """Read a config, and apply overrides and its named settings.

    ``mmdvln::dvln/da_300w.py`` names one of the installed configs. The work folder is
    ``work_dirs/<name>`` by default.
    """
    if str(path).startswith("mmdvln::"):
        path = FOLDER / str(path).removeprefix("mmdvln::")
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path}: no such config")
    config = Config.fromfile(path)
    apply_settings(config)
    config.merge_from_dict(dict(options or {}))
    overridden = [key.partition(".")[2] for key in options or () if key.startswith("codec.")]
    apply_settings(config, overridden)
    config.work_dir = str(work_dir or config.get("work_dir") or Path("work_dirs", Path(path).stem))
    return config


def check_data(config: Config, *loaders: str) -> None:
    """Name every missing folder at once, before any long work begins."""
    missing = {}
    for loader in filter(None, map(config.get, loaders)):
        for part in loader["dataset"].get("datasets", [loader["dataset"]]):
            if part.get("data_root") and not Path(part["data_root"]).exists():
                missing[part["data_root"]] = part.get("about", "")
    if missing:
        lines = "".join(f"  {root}: {about}\n" for root, about in missing.items())
        raise DataError(f"{config.filename} needs data that is missing:\n{lines}{_INSTEAD}")


def train(config: Config, resume: str | None = None) -> Runner:
    """Train; ``resume`` is ``auto`` for the work folder's latest checkpoint, or names one."""
    check_data(config, "train_dataloader", "val_dataloader")
    if resume:
        config.resume = True
        if resume != "auto":
            config.load_from = find_checkpoint(resume)
        elif Path(config.work_dir, "last_checkpoint").is_file():
            config.load_from = find_checkpoint(config.work_dir)
        else:
            config.resume = False  # nothing to resume yet, so any load_from is a starting point
    runner = FaceRunner.from_cfg(config)
    runner.train()
    return runner


def evaluate(
    config: Config, checkpoint: str | None = None, split: str = "test"
) -> dict[str, float]:
    """Score a checkpoint, by default the work folder's latest, on the ``test`` or ``val`` faces.

    Each face's errors go to ``<split>_errors.json`` in the work folder, and a picture of
    predictions to ``<split>_faces.jpg``, unless the config names other files.
    """
    config = config.copy()
    config.test_dataloader = config[f"{split}_dataloader"]
    check_data(config, "test_dataloader")
    config.train_cfg = config.train_dataloader = config.optim_wrapper = None
    config.param_scheduler = config.val_cfg = config.val_dataloader = config.val_evaluator = None
    config.load_from, config.resume = find_checkpoint(checkpoint or config.work_dir), False
    files = {
        "out_file": str(Path(config.work_dir, f"{split}_errors.json")),
        "picture": str(Path(config.work_dir, f"{split}_faces.jpg")),
    }
    metrics = config.test_evaluator
    if "metrics" not in metrics:  # An evaluator, such as MultiDatasetEvaluator, stays whole.
        config.test_evaluator = [
            {**files, **metric} if metric["type"] == "LandmarkMetric" else metric
            for metric in (metrics if isinstance(metrics, list | tuple) else [metrics])
        ]
    return FaceRunner.from_cfg(config).test()
