"""Kills, interruptions and full disks."""

import multiprocessing
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest
import torch

from mmdvln.datasets.transforms import LoadFace
from mmdvln.engine.launch import train
from mmdvln.files.writing import write_whole
from tests.running import quick, same, weights

STEPS = 150


@pytest.fixture(autouse=True)
def in_drawn(drawn, monkeypatch):
    monkeypatch.chdir(drawn)


def eventful(folder, steps=STEPS):
    """Two sets, dropout, one of MMPose's random transforms, a worker, and averaged weights."""
    config = quick("da_300w_sfl", folder, train_cfg__max_iters=steps, train_cfg__val_interval=50)
    config.model.backbone = dict(type="FaceVGG", channels=(8, 8, 8, 8, 8), fc_channels=(32,))
    config.codec.input_size = (32, 32)
    config.model.neck = dict(type="Dropout", p=0.2)
    config.train_dataloader.dataset.pipeline.insert(-1, dict(type="PhotometricDistortion"))
    config.train_dataloader.num_workers = 1
    config.optim_wrapper = dict(optimizer=dict(type="ConvMuon", lr=1e-3))
    config.custom_hooks = [dict(type="EMAHook", momentum=0.05)]
    config.default_hooks.checkpoint.update(interval=2, save_best="mean/box_diagonal", rule="less")
    config.log_level = "ERROR"
    return config


def resume(folder, drawn):
    from mmpose.registry import MODELS

    class Dropout(torch.nn.Dropout):
        def forward(self, feats):
            return (super().forward(feats[-1]),)

    MODELS.register_module(module=Dropout)
    os.setsid()
    os.chdir(drawn)
    torch.set_num_threads(1)
    train(eventful(folder), "auto")


def step_saved(folder):
    pointer = folder / "last_checkpoint"
    return int(Path(pointer.read_text()).stem.removeprefix("iter_")) if pointer.exists() else 0


@pytest.mark.slow
def test_twenty_kills_lose_nothing(drawn, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mmdvln.plugin", __name__])

    def start(name):
        process = context.Process(target=resume, args=(tmp_path / name, drawn))
        process.start()
        return process

    def wait_until(condition):
        while not condition():
            assert process.is_alive(), "the run ended before it could be killed"
            time.sleep(0.0002)

    whole, folder, rng, in_a_save = start("whole"), tmp_path / "killed", random.Random(0), 0
    for kill in range(20):
        process, before = start("killed"), step_saved(folder)
        wait_until(lambda before=before: step_saved(folder) > before)
        if kill % 2:
            time.sleep(rng.uniform(0, 0.03))
        else:
            wait_until(lambda: any(folder.glob("*.pth*.partial")))
        os.killpg(process.pid, signal.SIGKILL)
        process.join()
        assert process.exitcode == -signal.SIGKILL
        in_a_save += any(folder.glob("*.pth*.partial"))
    for process in (start("killed"), whole):
        process.join()
        assert process.exitcode == 0

    assert in_a_save >= 3 and not list(folder.glob("*.pth*.partial"))
    ends = [torch.load(tmp_path / name / f"iter_{STEPS}.pth") for name in ("whole", "killed")]
    assert not same(ends[0]["state_dict"], ends[0]["ema_state_dict"])
    for key in ("state_dict", "ema_state_dict"):
        assert same(ends[0][key], ends[1][key])
    for states in zip(*(end["optimizer"]["state"].values() for end in ends), strict=True):
        assert same(*states)
    best = [
        [path.name for path in (tmp_path / name).glob("best_*")] for name in ("whole", "killed")
    ]
    assert len(best[0]) == 1 and best[0][0] in best[1]


def test_resuming_loads_only_the_samples_that_remain_even_with_no_seed(tmp_path, monkeypatch):
    options = dict(randomness__seed=None, default_hooks__checkpoint__interval=3)
    whole = train(quick("cpu/tiny_300w", tmp_path / "whole", **options))
    loaded, load = [], LoadFace.transform
    monkeypatch.setattr(LoadFace, "transform", lambda *args: loaded.append(1) or load(*args))
    config = quick("cpu/tiny_300w", tmp_path / "rest", **options)
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    assert same(weights(whole), weights(train(config, str(tmp_path / "whole/iter_3.pth"))))
    assert len(loaded) == config.train_dataloader.batch_size


@pytest.fixture
def limit_files():
    """Make writes past a size fail in the kernel, part way through, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_keeps_the_last_and_the_best_checkpoint(tmp_path, limit_files):
    def config(steps):
        options = dict(train_cfg__max_iters=steps, train_cfg__val_interval=20)
        made = quick("cpu/tiny_300w", tmp_path, **options)
        made.default_hooks.checkpoint.update(
            max_keep_ckpts=1, save_best="300w/box_diagonal", rule="less"
        )
        return made

    def stored():
        return {path.name: path.read_bytes() for path in tmp_path.glob("*") if ".pth" in path.name}

    train(config(2))
    before = stored()
    limit_files(1 << 20)
    for steps, name in ((4, "iter_4.pth"), (30, "best_.*iter_20.pth")):
        with pytest.raises(OSError, match=f"{name} was not saved.*too large"):
            train(config(steps), "auto")
        assert stored() == before and len(before) == 2 and step_saved(tmp_path) == 2


def test_a_full_disk_keeps_a_result_file(tmp_path, limit_files):
    write_whole(tmp_path / "errors.json", b"old")
    limit_files(1 << 20)
    with pytest.raises(OSError, match="errors.json"):
        write_whole(tmp_path / "errors.json", bytes(2 << 20))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"errors.json": b"old"}


def test_ctrl_c_in_a_save_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    train(quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=2))
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        train(quick("cpu/tiny_300w", tmp_path), "auto")
    assert [path.name for path in tmp_path.glob("*.pth*")] == ["iter_2.pth"]
    assert torch.load(tmp_path / "iter_2.pth")["meta"]["iter"] == step_saved(tmp_path) == 2
