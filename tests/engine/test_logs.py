import json
import sys
from unittest import mock

import pytest
from matplotlib import pyplot

from mmdvln.engine.launch import train
from tests.host.stock import HOST_TOOLS
from tests.running import quick, run_script


def test_mmposes_script_plots_and_times_a_log(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    options = dict(default_hooks__logger__interval=1, codec__input_size=(32, 32))
    options["visualizer__name"] = "logs"  # MMEngine would reuse an earlier run's, and its folder.
    train(quick("da_300w_sfl", tmp_path, **options))
    (log,) = tmp_path.glob("*/vis_data/scalars.json")
    lines = [line for line in map(json.loads, log.read_text().splitlines()) if "loss" in line]

    script, curves = HOST_TOOLS / "analysis_tools" / "analyze_logs.py", []
    monkeypatch.setitem(sys.modules, "seaborn", mock.Mock())  # It only sets the plot's style.
    monkeypatch.setattr(pyplot, "savefig", lambda _: curves.extend(pyplot.gca().lines))
    pyplot.close("all")
    run_script(script, "plot_curve", log, "--backend", "agg", "--out", "loss.png")
    steps, losses = curves[0].get_data()
    assert list(steps) == [1, 2, 3, 4]
    assert list(losses) == pytest.approx([x["loss_ibug68"] + x["loss_lapa106"] for x in lines])
    assert "average iter time" in run_script(script, "cal_train_time", log)
