"""Short runs of the committed configs, on drawn faces."""

import contextlib
import io
import runpy
import sys
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import mmengine.config.config
import torch
from mmengine.runner import Runner

import mmdvln.plugin  # noqa: F401
from mmdvln.engine.launch import load_config

# MMEngine has yapf lay out its config five times in a run, which is most of a short one's time.
mmengine.config.config.FormatCode = lambda text, **options: (text, False)

CONFIGS = Path(__file__).parents[1] / "configs" / "dvln"
QUICK = {
    "train_cfg.max_iters": 4,
    "train_dataloader.batch_size": 8,
    "train_dataloader.num_workers": 0,
    "model.train_cfg.bf16": False,
}


def start_in_a_second_of_its_own(runner, env_cfg, set_up=Runner.setup_env):
    """In one process, runs of one name and one second would share a logger and a message hub."""
    set_up(runner, env_cfg)
    now = datetime.strptime(runner.timestamp, STAMP)
    starts.append(max(now, starts[-1] + timedelta(seconds=1)))
    runner._timestamp = starts[-1].strftime(STAMP)


STAMP, starts = "%Y%m%d_%H%M%S", [datetime.min]
Runner.setup_env = start_in_a_second_of_its_own


def quick(name, work_dir, **options):
    """A config with a schedule of a few steps. In option names, ``__`` stands for a dot."""
    options = {key.replace("__", "."): value for key, value in options.items()}
    return load_config(CONFIGS / f"{name}.py", {**QUICK, **options}, work_dir)


def run_script(script, *arguments):
    """Run a script in this process, which has imported MMPose already. Returns what it printed."""
    argv, printed = [str(word) for word in (script, *arguments)], io.StringIO()
    # MMPose's scripts set LOCAL_RANK.
    with mock.patch.object(sys, "argv", argv), mock.patch.dict("os.environ"):
        try:
            with contextlib.redirect_stdout(printed):
                runpy.run_path(argv[0], run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, printed.getvalue()
    return printed.getvalue()


def weights(runner):
    return {key: value.cpu() for key, value in runner.model.state_dict().items()}


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)
