import json

import numpy as np
import pytest

from mmdvln.engine.comparison import Comparison, run_all
from tests.running import CONFIGS, QUICK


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
