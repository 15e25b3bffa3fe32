"""From a config file and command-line options to a finished run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmdvln.configs import FOLDER
from mmdvln.engine.runner import FaceRunner, is_first_process
from mmdvln.engine.work_folder import check_unused, checkpoint_to_resume, own_checkpoint
from mmdvln.files.writing import locked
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


def train(config: Config, resume: str | None = None, overwrite: bool = False) -> Runner:
    """Train. A work folder that holds an earlier run's checkpoints is refused, unless asked for.

    Args:
        resume: ``auto`` for this project's latest checkpoint in the work folder, or a checkpoint.
        overwrite: Delete an earlier run's checkpoints, once this run is ready for its first step.
    """
    check_data(config, "train_dataloader", "val_dataloader")
    if config.get("resume") and not (resume or overwrite):
        resume = config.get("load_from") or "auto"
    first = is_first_process(config.get("launcher", "none"))
    Path(config.work_dir).mkdir(parents=True, exist_ok=True)
    with locked(Path(config.work_dir, "last_checkpoint")) if first else nullcontext():
        start = checkpoint_to_resume(config) if resume == "auto" else resume
        config.resume = bool(start)  # With nothing to resume, any load_from is a starting point.
        if start:
            config.load_from = find_checkpoint(start)
        given_up = [] if resume == "auto" else check_unused(config, overwrite)
        runner = FaceRunner.from_cfg(config)
        if first and given_up:
            runner.register_hook(_DeleteBeforeTraining(given_up), "LOWEST")
        runner.train()
    return runner


class _DeleteBeforeTraining(Hook):
    """By then the data and the starting weights are read, so a mistake in them costs nothing."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.files = files

    def before_train(self, runner: Runner) -> None:
        for file in self.files:
            file.unlink(missing_ok=True)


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
    config.load_from, config.resume = find_checkpoint(checkpoint or own_checkpoint(config)), False
    config.train_cfg = config.train_dataloader = config.optim_wrapper = None
    config.param_scheduler = config.val_cfg = config.val_dataloader = config.val_evaluator = None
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
