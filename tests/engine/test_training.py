import copy
import shutil

import pytest
import torch

from mmdvln.dvln import MultiMarkupRegressionHead
from mmdvln.engine import ConvMuon
from mmdvln.engine.launch import evaluate, train
from mmdvln.engine.muon import orthogonalise
from tests.running import quick, same, weights

EVERY_STEP = dict(default_hooks__checkpoint__interval=1)


@pytest.fixture(autouse=True)
def in_drawn(drawn, monkeypatch):
    monkeypatch.chdir(drawn)


@pytest.mark.parametrize("name", ["cpu/tiny_300w", "da_300w_sfl"])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, name):
    whole = train(quick(name, tmp_path / "whole", default_hooks__checkpoint__interval=2))
    resumed = train(quick(name, tmp_path / "rest"), str(tmp_path / "whole/iter_2.pth"))
    assert same(weights(whole), weights(resumed))


@pytest.mark.slow
def test_the_seed_decides_a_run_and_the_workers_do_not(tmp_path):
    plain, workers, reseeded = (
        weights(train(quick("cpu/tiny_300w", tmp_path / str(i), **options)))
        for i, options in enumerate(
            ({}, {"train_dataloader__num_workers": 2}, {"randomness__seed": 1})
        )
    )
    assert same(plain, workers) and not same(plain, reseeded)


def test_checkpoints_are_plain_data_and_run_no_code(tmp_path):
    train(quick("cpu/tiny_300w", tmp_path, **EVERY_STEP))
    assert sorted(path.name for path in tmp_path.glob("*.pth*")) == ["iter_3.pth", "iter_4.pth"]
    checkpoint = torch.load(tmp_path / "iter_3.pth", weights_only=True)
    checkpoint["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    torch.save(checkpoint, tmp_path / "edited.pth")
    assert train(quick("cpu/tiny_300w", tmp_path), str(tmp_path / "edited.pth")).iter == 4
    assert not (tmp_path / "ran").exists()


def test_a_failed_save_keeps_the_last_checkpoint_which_can_be_moved(tmp_path, monkeypatch):
    def fill_the_disk(checkpoint, *args, **kwargs):
        if checkpoint["meta"]["iter"] == 3:
            raise OSError("No space left on device")
        save(checkpoint, *args, **kwargs)

    save, options = torch.save, dict(EVERY_STEP, default_hooks__checkpoint__max_keep_ckpts=1)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(torch, "save", fill_the_disk)
        train(quick("cpu/tiny_300w", tmp_path / "a", **options))
    shutil.move(tmp_path / "a", tmp_path / "b")
    config = quick("cpu/tiny_300w", tmp_path / "b", **options)
    assert train(config, "auto").iter == 4
    assert config.load_from.endswith("b/iter_2.pth")


def test_a_diverging_run_stops_before_it_saves(tmp_path):
    with pytest.raises(FloatingPointError, match=r"(?s)lower learning rate.*data/300w/.*\.jpg"):
        train(quick("da_300w", tmp_path, optim_wrapper__optimizer__lr=1e30))
    assert not list(tmp_path.glob("*.pth"))


@pytest.mark.slow
def test_a_short_run_beats_the_mean_shape(tmp_path):
    config = quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=150, codec__input_size=(48, 48))
    train(config)
    figures = evaluate(config)
    assert figures["300w/box_diagonal"] < 0.6 * figures["300w/mean_shape_box_diagonal"]
    assert (tmp_path / "test_faces.jpg").is_file() and (tmp_path / "test_errors.json").is_file()


@pytest.mark.parametrize("shape", [(2, 16, 72), (1, 40, 9)])
def test_orthogonalising_evens_the_singular_values(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(shape) * torch.rand(shape[-1]).add(0.2))
    )
    assert values.min() > 0.6 and values.max() < 1.3


def test_muon_takes_torchs_steps_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    start = [torch.randn(8, 16, 1, 1), torch.randn(8)]
    ours = [torch.nn.Parameter(value.clone()) for value in start]
    theirs = [torch.nn.Parameter(value.squeeze().clone()) for value in start]
    optimizers = [
        ConvMuon(ours, lr=0.01),
        torch.optim.Muon(theirs[:1], 0.01, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[1:], 0.01, (0.9, 0.99), weight_decay=0),
    ]
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.squeeze().clone()
        for optimizer in optimizers:
            optimizer.step()
    for mine, other, first in zip(ours, theirs, start, strict=True):
        assert (mine.squeeze() - other).norm() < 0.05 * (mine - first).norm()


def test_muon_under_a_grad_scaler_skips_an_overflow_and_unscales_the_rest():
    torch.manual_seed(0)
    scaled = torch.nn.Conv2d(8, 8, 1)
    plain, scaler = copy.deepcopy(scaled), torch.amp.GradScaler("cpu", init_scale=1024.0)
    optimizer, reference = ConvMuon(scaled.parameters()), ConvMuon(plain.parameters())
    for gain in (1.0, float("inf"), 2.0):
        inputs = gain * torch.randn(4, 8, 3, 3)
        scaled.zero_grad()
        scaler.scale(scaled(inputs).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
        if gain < float("inf"):
            plain.zero_grad()
            plain(inputs).square().mean().backward()
            reference.step()
    assert scaler.get_scale() == 512
    torch.testing.assert_close(scaled.state_dict(), plain.state_dict())


def test_a_markup_of_as_many_points_is_not_scored(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick("cpu/tiny_300w", tmp_path)
    train(config)
    other = dict(data_root="data/300w", relabel="merl68", name="other")
    config.test_dataloader.dataset.datasets = [dict(data_root="data/300w"), other]
    assert {key.partition("/")[0] for key in evaluate(config)} == {"300w", "mean"}


def test_a_markup_found_in_a_folder_is_there_before_any_optimizer_is_built(drawn, monkeypatch):
    monkeypatch.chdir(drawn)
    head = MultiMarkupRegressionHead(["ibug68", dict(found_in="data/sfl")], in_channels=8)
    assert list(head.regressors) == ["ibug68", "lapa106"]


def test_scoring_leaves_the_saved_config_as_it_is(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick("cpu/tiny_300w", tmp_path)
    train(config)
    saved = (tmp_path / "tiny_300w.py").read_bytes()
    evaluate(config, split="val")
    assert (tmp_path / "tiny_300w.py").read_bytes() == saved
