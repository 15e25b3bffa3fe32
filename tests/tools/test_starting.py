"""Scripts that no other test imports would otherwise break unseen."""

import runpy
import sys

import pytest

from tests.conftest import ROOT

# The fuzzer needs Atheris, and the overview takes no arguments: it would redraw the picture.
LEFT_OUT = ("fuzz", "draw_overview")
SCRIPTS = [
    path.relative_to(ROOT)
    for folder in ("tools", "benchmarks")
    for path in sorted((ROOT / folder).glob("*.py"))
    if "__name__ ==" in path.read_text(encoding="utf-8") and path.stem not in LEFT_OUT
]


@pytest.mark.parametrize("script", SCRIPTS, ids=str)
def test_a_script_prints_its_usage(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name, "--help"])
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_path(str(ROOT / script), run_name="__main__")
    assert capsys.readouterr().out.startswith("usage:")
