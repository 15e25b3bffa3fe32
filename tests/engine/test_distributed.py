"""Real processes over gloo, on this machine's loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch

from mmdvln.engine.launch import evaluate
from mmdvln.scoring.errors_file import read_errors
from tests.running import CONFIGS, QUICK, quick, same

pytestmark = pytest.mark.slow

ROOT = CONFIGS.parents[1]
TIMEOUT = 600
ENV = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(ROOT)}
ENV |= {"CUDA_VISIBLE_DEVICES": "", "MASTER_ADDR": "127.0.0.1"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def kill(process):
    """As when a machine goes down: the launcher and its workers at once."""
    if process.poll() is None:
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            one.kill()
        process.wait()


@pytest.fixture(scope="module")
def start(drawn):
    started = []

    def run(*arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=drawn, env={**os.environ, **ENV, **env}))
        return started[-1]

    yield run
    for process in started:
        kill(process)


@pytest.fixture(scope="module")
def ranks(start, tmp_path_factory):
    """The folder and the two results of rank.py, started as srun starts its tasks."""
    folder = tmp_path_factory.mktemp("ranks")
    job = {"SLURM_NTASKS": "2", "SLURM_NODELIST": "localhost", "MASTER_PORT": free_port()}
    tasks = [
        start("-m", "tests.engine.rank", folder, "slurm", **job, SLURM_PROCID=r, SLURM_LOCALID=r)
        for r in "01"
    ]
    assert [task.wait(TIMEOUT) for task in tasks] == [0, 0]
    return folder, [json.loads((folder / f"rank{rank}.json").read_text()) for rank in "01"]


@pytest.mark.parametrize(
    "case", ["mixed", "a markup each", "no labels on one", "one markup absent"]
)
def test_gradients_are_those_of_the_joined_batch(ranks, case):
    assert max(result["gradients"][case] for result in ranks[1]) < 1e-4


def test_a_bad_label_on_one_rank_stops_both_and_is_named(ranks):
    first, second = (result["stop"] for result in ranks[1])
    assert first["message"] == second["message"]
    assert first["message"].split("\n  ")[1:] == second["spoiled"]


def test_cd_net_trains_to_the_same_weights_on_both(ranks):
    first, second = (result["decision"] for result in ranks[1])
    assert first and first == second


@pytest.mark.skipif(sys.platform != "linux", reason="threads are listed through /proc")
def test_gloos_threads_end_before_python_does(ranks):
    for result in ranks[1]:
        assert any("gloo" in name for name in result["threads"])
        assert not any("gloo" in name for name in result["left"])


def test_evaluation_counts_each_face_once(ranks, drawn, monkeypatch):
    monkeypatch.chdir(drawn)
    folder = ranks[0] / "demo/cd_profile"
    (shared,) = read_errors(folder / "test_errors.json").values()
    alone = evaluate(quick("demo/cd_profile", folder, test_dataloader__dataset__indices=7))
    assert len(shared.images) == len(set(shared.images)) == 7
    assert ranks[1][0]["figures"] == ranks[1][1]["figures"] == pytest.approx(alone, rel=1e-4)


def test_two_nodes_resume_after_one_is_killed(start, tmp_path):
    options = {**QUICK, "train_cfg.max_iters": 60, "default_hooks.checkpoint.interval": 5}
    options |= {"train_cfg.val_interval": 20, "log_level": "ERROR", "codec.input_size": "32,32"}

    def two_nodes(name):
        launch = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
        launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
        script = [ROOT / "tools/train.py", CONFIGS / "demo/da_300w_sfl.py", "--resume"]
        script += ["--work-dir", tmp_path / name, "--cfg-options"]
        script += [f"{key}={value}" for key, value in options.items()]
        return [start(*launch, f"--node-rank={rank}", *script) for rank in range(2)]

    first, second = two_nodes("killed")
    while not (tmp_path / "killed/last_checkpoint").exists():
        assert first.poll() is None and second.poll() is None
        time.sleep(0.01)
    kill(second)
    assert first.wait(TIMEOUT) != 0  # It does not hang.
    assert not (tmp_path / "killed/iter_60.pth").exists()
    for name in ("killed", "whole"):
        assert [node.wait(TIMEOUT) for node in two_nodes(name)] == [0, 0]
    ends = (torch.load(tmp_path / name / "iter_60.pth") for name in ("killed", "whole"))
    assert same(*(end["state_dict"] for end in ends))
