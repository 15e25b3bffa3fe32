"""Train several configs under several seeds, and set their errors side by side."""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import os
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config

from mmdvln.engine.launch import check_data, evaluate, load_config, train
from mmdvln.evaluation import plot_ced, read_errors
from mmdvln.evaluation.errors_file import DatasetErrors
from mmdvln.formats.files import write_whole


class Comparison:
    """A file of ``runs`` to compare. docs/training.md gives its keys.

    Args:
        work_dir: Runs go to ``<file's name>/<run>/seed<N>`` under it.
        split: The faces to score, ``test`` or ``val``.
        options: Overrides for every run's config.
    """

    def __init__(
        self, path: Path, work_dir: Path, split: str, options: Mapping[str, Any] | None = None
    ) -> None:
        self.path, self.folder, self.split = path, work_dir / path.stem, split
        plan = Config.fromfile(path).to_dict()
        if missing := {"runs", "seeds", "columns", "measure"} - set(plan):
            raise ValueError(f"{path} is no comparison: it lacks {', '.join(sorted(missing))}")
        self.runs, self.seeds = plan["runs"], plan["seeds"]
        self.columns, self.measure = plan["columns"], plan["measure"]
        self._options = (plan.get("options", {}), options or {})

    def config(self, name: str, seed: int) -> Config:
        run, (shared, given) = self.runs[name], self._options
        options = {**shared, **run.get("options", {}), **given, "randomness.seed": seed}
        # MMEngine gives one logger to runs of one name that start in the same second.
        options["experiment_name"] = f"{self.path.stem}_{name}_{seed}"
        if "da_net" in run:
            options["model.da_net"] = str(self._work_dir(run["da_net"], seed))
        return load_config(self.path.parent / run["config"], options, self._work_dir(name, seed))

    def jobs(self) -> list[tuple[list[str], int]]:
        """The unfinished work. A CD-Net follows its DA-Net in the same job."""
        chains = [
            [name, *(other for other, run in self.runs.items() if run.get("da_net") == name)]
            for name, run in self.runs.items()
            if "da_net" not in run
        ]
        todo = [
            ([name for name in chain if not self._figures(name, seed).is_file()], seed)
            for chain in chains
            for seed in self.seeds
        ]
        return [job for job in todo if job[0]]

    def work(self, names: Sequence[str], seed: int) -> None:
        warnings.filterwarnings("ignore", ".* instance named of")  # runs share one visualizer
        warnings.filterwarnings("ignore", "Multi-processing start method")  # the pool spawns
        for name in names:
            config = self.config(name, seed)
            scored = config.copy()
            config.val_cfg = config.val_dataloader = config.val_evaluator = None
            print(f"Training {config.work_dir}", flush=True)
            with open(os.devnull, "w") as quiet, contextlib.redirect_stdout(quiet):
                train(config, resume="auto")
                metrics = evaluate(scored, split=self.split)
            write_whole(self._figures(name, seed), json.dumps(metrics, indent=1).encode())

    def report(self) -> str:
        """Write ``<split>_ced.png``, with the seeds' faces pooled, and return a Markdown table."""
        lines = [f"| | {' | '.join(self.columns)} |", "|---" * (len(self.columns) + 1) + "|"]
        curves = {}
        for name, run in self.runs.items():
            label = run.get("label", name)
            figures = [json.loads(self._figures(name, seed).read_bytes()) for seed in self.seeds]
            cells = [_spread([one.get(key) for one in figures]) for key in self.columns.values()]
            lines.append(f"| {label} | {' | '.join(cells)} |")
            files = [
                self._work_dir(name, seed) / f"{self.split}_errors.json" for seed in self.seeds
            ]
            curves[label] = _pool([read_errors(file) for file in files])
        plot_ced(curves, self.folder / f"{self.split}_ced.png", measure=self.measure)
        return "\n".join(lines)

    def _work_dir(self, name: str, seed: int) -> Path:
        return self.folder / name / f"seed{seed}"

    def _figures(self, name: str, seed: int) -> Path:
        return self._work_dir(name, seed) / f"{self.split}_figures.json"


def run_all(comparisons: Sequence[Comparison], processes: int = 1) -> None:
    """Do whatever is unfinished. Runs that were stopped go on from their checkpoints."""
    jobs = [(comparison, *job) for comparison in comparisons for job in comparison.jobs()]
    for comparison, names, seed in jobs:
        if seed == comparison.seeds[-1]:
            check_data(comparison.config(names[0], seed), "train_dataloader", "test_dataloader")
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(Comparison.work, *job) for job in jobs]
        try:
            for future in futures:
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _spread(values: Sequence[float | None]) -> str:
    """The mean and the sample standard deviation, in percent."""
    if None in values:
        return "-"
    percent = 100 * np.array(values)
    return f"{percent.mean():.2f}" + (f" ± {percent.std(ddof=1):.2f}" if len(values) > 1 else "")


def _pool(runs: Sequence[Mapping[str, DatasetErrors]]) -> dict[str, DatasetErrors]:
    return {
        name: DatasetErrors(
            first.markup,
            first.images * len(runs),
            first.subsets * len(runs),
            {key: np.concatenate([run[name].errors[key] for run in runs]) for key in first.errors},
        )
        for name, first in runs[0].items()
    }
