"""Train configs under several seeds, and compare their errors. Finished runs are reused."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import mmdvln.host  # noqa: F401  # isort: skip  # before MMEngine

import numpy as np
from mmengine.config import Config, DictAction

from mmdvln.engine.launch import check_data, evaluate, load_config, train
from mmdvln.files.writing import write_whole
from mmdvln.models.stored import find_checkpoint
from mmdvln.scoring.ced import plot_ced
from mmdvln.scoring.errors_file import DatasetErrors, read_errors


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
        self._arms, self.seeds, self.doubling = plan["runs"], plan["seeds"], plan.get("doubling")
        if self.doubling and any(map(_follows, self._arms.values())):
            raise ValueError(f"{path}: doubling is for runs that need no other run's weights")
        first = [name for name, run in self._arms.items() if not _follows(run)]
        for name, run in self._arms.items():
            if _follows(run) not in (None, *first):
                raise ValueError(f"{path}: {name} needs {_follows(run)!r}, not one of {first}")
        self.columns, self.measure = plan["columns"], plan["measure"]
        self._options = (plan.get("options", {}), options or {})

    @property
    def runs(self) -> dict[str, Any]:
        """The runs. Under ``doubling``, each at every length that validation has called for."""
        if not self.doubling:
            return self._arms
        runs = {}
        for name, arm in self._arms.items():
            steps, before = self.doubling["start"], math.inf
            while steps <= self.doubling["most"]:
                label = f"{arm.get('label', name)}, {steps:,} steps"
                runs[f"{name}_{steps}"] = {**arm, "label": label, "steps": steps}
                errors = self._validation(f"{name}_{steps}")
                if None in errors or np.mean(errors) > (1 - self.doubling["gain"]) * before:
                    break
                steps, before = 2 * steps, float(np.mean(errors))
        return runs

    def config(self, name: str, seed: int) -> Config:
        run, (shared, given) = self.runs[name], self._options
        options = {**shared, **run.get("options", {}), **given, "randomness.seed": seed}
        if "steps" in run:
            options["train_cfg.max_iters"] = run["steps"]
        # MMEngine gives one logger to runs of one name that start in the same second.
        options["experiment_name"] = f"{self.path.stem}_{name}_{seed}"
        if "da_net" in run:
            options["model.da_net"] = str(self._work_dir(run["da_net"], seed))
        return load_config(self.path.parent / run["config"], options, self._work_dir(name, seed))

    def jobs(self) -> list[tuple[list[str], int]]:
        """The unfinished work. A run that needs another's weights follows it in the same job."""
        chains = [
            [name, *(other for other, run in self.runs.items() if _follows(run) == name)]
            for name, run in self.runs.items()
            if not _follows(run)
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
            if before := self.runs[name].get("load_from"):
                config.load_from = find_checkpoint(self._work_dir(before, seed))
            scored = config.copy()
            config.val_cfg = config.val_dataloader = config.val_evaluator = None
            print(f"Training {config.work_dir}", flush=True)
            with open(os.devnull, "w") as quiet, contextlib.redirect_stdout(quiet):
                train(config, resume="auto")
                for split in dict.fromkeys(["val", self.split] if self.doubling else [self.split]):
                    text = json.dumps(evaluate(scored, split=split), indent=1)
                    write_whole(self._figures(name, seed, split), text.encode())

    def report(self) -> str:
        """Write ``<split>_ced.png``, with the seeds' faces pooled, and return a Markdown table."""
        titles = [*(["Validation"] if self.doubling else []), *self.columns]
        lines = [f"| | {' | '.join(titles)} |", "|---" * (len(titles) + 1) + "|"]
        curves = {}
        for name, run in self.runs.items():
            label = run.get("label", name)
            figures = [json.loads(self._figures(name, seed).read_bytes()) for seed in self.seeds]
            cells = [_spread([one.get(key) for one in figures]) for key in self.columns.values()]
            if self.doubling:
                cells.insert(0, _spread(self._validation(name)))
            lines.append(f"| {label} | {' | '.join(cells)} |")
            files = [
                self._work_dir(name, seed) / f"{self.split}_errors.json" for seed in self.seeds
            ]
            curves[label] = _pool([read_errors(file) for file in files])
        plot_ced(curves, self.folder / f"{self.split}_ced.png", measure=self.measure)
        return "\n".join(lines)

    def _work_dir(self, name: str, seed: int) -> Path:
        return self.folder / name / f"seed{seed}"

    def _figures(self, name: str, seed: int, split: str | None = None) -> Path:
        return self._work_dir(name, seed) / f"{split or self.split}_figures.json"

    def _validation(self, name: str) -> list[Any]:
        """Each seed's figure that the doubling goes by, or ``None`` where it is not scored yet."""
        files = [self._figures(name, seed, "val") for seed in self.seeds]
        key = self.doubling["figure"]
        return [json.loads(file.read_bytes())[key] if file.is_file() else None for file in files]


def run_all(comparisons: Sequence[Comparison], processes: int = 1) -> None:
    """Do whatever is unfinished. Runs that were stopped go on from their checkpoints."""
    while jobs := [(one, *job) for one in comparisons for job in one.jobs()]:
        _run(jobs, processes)


def _run(jobs: Sequence[tuple[Comparison, list[str], int]], processes: int) -> None:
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


def _follows(run: Mapping[str, Any]) -> str | None:
    """The name of the run whose weights this one needs."""
    return run.get("da_net") or run.get("load_from")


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
