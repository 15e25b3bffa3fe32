import runpy
import sys
from pathlib import Path

import pytest

from mmdvln.scoring.errors_file import write_errors
from tests.scoring.test_ced import run

TOOL = Path(__file__).parents[2] / "tools/plot_ced.py"


def test_it_plots_the_files_and_names_a_missing_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_errors("a.json", run(0.01, 0.03), {})
    monkeypatch.setattr(sys, "argv", ["plot_ced.py", "a.json", "--names", "tiny", "-o", "ced.svg"])
    runpy.run_path(str(TOOL), run_name="__main__")
    assert "tiny: mean 2.00%" in Path("ced.svg").read_text()

    monkeypatch.setattr(sys, "argv", ["plot_ced.py", "a.json", "gone.json"])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(TOOL), run_name="__main__")
    assert "gone.json: No such file" in capsys.readouterr().err
