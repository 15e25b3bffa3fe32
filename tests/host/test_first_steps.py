"""Each component trains a step under MMEngine's runner. .ci/old-mmpose runs these on torch 2.1."""

import math

import pytest
import torch
from mmengine.runner import Runner

from mmdvln.engine.launch import load_config, train
from tests.host.stock import EXAMPLES, small
from tests.models.test_unpickling import MakesFolder


def one_step(example, folder, text=""):
    config = load_config(small(EXAMPLES / f"{example}.py", folder, text))
    config.train_cfg = dict(type="IterBasedTrainLoop", max_iters=1, val_interval=1)
    config.default_hooks.checkpoint.update(by_epoch=False, save_best=None, rule=None)
    config.log_processor.by_epoch = False
    return config


def weights(model):
    return {name: value.detach().cpu().clone() for name, value in model.named_parameters()}


def changed_by_training(config):
    """The parts of the model whose weights the step changes."""
    runner, before = Runner.from_cfg(config), {}
    runner.model.backbone.register_forward_pre_hook(
        lambda *_: None if before else before.update(weights(runner.model))
    )
    after = weights(runner.train())
    assert math.isfinite(runner.message_hub.get_scalar("train/loss").current())
    return {name.partition(".")[0] for name in after if not after[name].equal(before[name])}


@pytest.mark.parametrize("example", ["multi_markup_regression", "decision_head", "sampler"])
def test_a_step_changes_the_backbone_and_the_head(example, tmp_path):
    assert changed_by_training(one_step(example, tmp_path)) == {"backbone", "head"}


def test_an_arbiter_learns_on_the_checkpoint_that_the_host_wrote(tmp_path):
    da_net = tmp_path / "da"
    assert changed_by_training(one_step("flip_standardize", da_net)) == {"backbone", "head"}
    config = one_step("flip_arbiter", tmp_path / "cd", f'model = dict(da_net="{da_net}")')
    assert changed_by_training(config) == {"decision", "decision_backbone"}
    first, second = (torch.load(tmp_path / name / "iter_1.pth") for name in ("da", "cd"))
    assert first["message_hub"]["log_scalars"], "the host's own hook did not write it"
    for name, value in first["state_dict"].items():
        assert value.equal(second["state_dict"][name])


def test_our_command_runs_no_code_from_a_pretrained_backbone(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    torch.save(dict(state_dict={}, note=MakesFolder(tmp_path / "ran")), tmp_path / "bad.pth")
    config = one_step("decision_head", tmp_path)
    config.model.backbone.init_cfg = dict(type="Pretrained", checkpoint=str(tmp_path / "bad.pth"))
    with pytest.raises(ValueError, match="could run code"):
        train(config)
    assert not (tmp_path / "ran").exists()


def test_our_command_resumes_without_running_the_stored_config(tmp_path):
    train(one_step("decision_head", tmp_path))
    content = torch.load(tmp_path / "iter_1.pth")
    content["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    torch.save(content, tmp_path / "iter_1.pth")
    config = one_step("decision_head", tmp_path)
    config.train_cfg.max_iters = 2
    assert train(config, "auto").iter == 2
    assert not (tmp_path / "ran").exists()
