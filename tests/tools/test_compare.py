import json

import numpy as np
import pytest
import torch

from mmdvln.files.writing import write_whole
from mmdvln.models.stored import find_checkpoint
from tests.running import CONFIGS, QUICK
from tools.compare import Comparison, run_all


@pytest.mark.slow
def test_a_comparison_reports_its_runs_and_does_not_repeat_them(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    runs = dict(
        left=dict(config=str(CONFIGS / "demo/da_profile_left.py")),
        decided=dict(label="CD-Net", config=str(CONFIGS / "demo/cd_profile.py"), da_net="left"),
    )
    columns = {"Error": "pfl/box_diagonal", "Side": "pfl/side_accuracy"}
    plan = tmp_path / "sides.json"
    plan.write_text(
        json.dumps(dict(runs=runs, seeds=[0, 1], columns=columns, measure="box_diagonal"))
    )
    comparison = Comparison(plan, tmp_path, "test", QUICK)
    run_all([comparison])

    files = sorted(tmp_path.glob("sides/left/seed*/test_figures.json"))
    a, b = (100 * json.loads(file.read_text())["pfl/box_diagonal"] for file in files)
    rows = comparison.report().splitlines()
    assert a != b and rows[2] == f"| left | {(a + b) / 2:.2f} ± {abs(a - b) / np.sqrt(2):.2f} | - |"
    assert rows[3].startswith("| CD-Net |") and rows[3].count("±") == 2
    assert (tmp_path / "sides/test_ced.png").is_file()
    assert comparison.jobs() == []


def test_a_run_starts_from_the_weights_of_the_run_that_it_names(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = str(CONFIGS / "demo/da_profile_left.py")
    still = {"optim_wrapper.optimizer.lr": 0.0}
    runs = dict(
        tuned=dict(config=config, load_from="first", options=still), first=dict(config=config)
    )
    plan = tmp_path / "tuning.json"
    plan.write_text(json.dumps(dict(runs=runs, seeds=[1], columns={}, measure="")))
    comparison = Comparison(plan, tmp_path, "val", QUICK)
    assert comparison.jobs() == [(["first", "tuned"], 1)]
    comparison.work(["first", "tuned"], 1)

    first, tuned = (
        torch.load(find_checkpoint(tmp_path / "tuning" / name / "seed1"))["state_dict"]
        for name in ("first", "tuned")
    )
    biases = [key for key in first if key.startswith("head.") and key.endswith(".bias")]
    assert biases and all(first[key].any() and first[key].equal(tuned[key]) for key in biases)


@pytest.mark.parametrize("key", ["da_net", "load_from"])
@pytest.mark.parametrize("needed", ["frist", "second"])
def test_a_run_that_would_never_start_is_refused(key, needed, tmp_path):
    runs = dict(first={}, second={key: "first"}, third={key: needed})
    plan = tmp_path / "chain.json"
    plan.write_text(json.dumps(dict(runs=runs, seeds=[0], columns={}, measure="")))
    with pytest.raises(ValueError, match=f"chain.json: third needs '{needed}'"):
        Comparison(plan, tmp_path, "val")


def test_steps_double_until_the_seeds_mean_stops_improving(tmp_path, monkeypatch):
    plan = tmp_path / "ladder.json"
    runs = {name: dict(config=str(CONFIGS / "cpu/tiny_300w.py")) for name in ("slow", "endless")}
    doubling = dict(start=10, most=80, figure="error", gain=0.02)
    plan.write_text(
        json.dumps(dict(runs=runs, seeds=[0, 1], columns={}, measure="", doubling=doubling))
    )
    errors = {10: (1.0, 1.0), 20: (0.9, 1.0), 40: (0.89, 0.98)}

    def pretend(jobs, processes):
        for comparison, (name,), seed in jobs:
            steps = comparison.config(name, seed).train_cfg.max_iters
            error = errors[steps][seed] if name.startswith("slow") else 1 / steps
            write_whole(comparison._figures(name, seed), json.dumps(dict(error=error)).encode())

    monkeypatch.setattr("tools.compare._run", pretend)
    run_all([comparison := Comparison(plan, tmp_path, "val")])
    assert [run["steps"] for run in comparison.runs.values()] == [10, 20, 40, 10, 20, 40, 80]


@pytest.mark.parametrize(
    "path", sorted(CONFIGS.parent.glob("comparisons/*.py")), ids=lambda p: p.stem
)
def test_the_committed_comparisons_load(path, tmp_path):
    comparison = Comparison(path, tmp_path, "val")
    assert {comparison.config(name, 2).randomness.seed for name in comparison.runs} == {2}
    names = [comparison.config(n, seed).experiment_name for n in comparison.runs for seed in (0, 1)]
    assert len(set(names)) == len(names)


def test_a_plain_config_is_no_comparison(tmp_path):
    with pytest.raises(ValueError, match="da_300w.py is no comparison"):
        Comparison(CONFIGS / "da_300w.py", tmp_path, "test")
