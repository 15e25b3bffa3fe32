"""The committed configs, as users run them."""

import shutil

import pytest
import torch
from mmengine.config import Config
from mmengine.registry import init_default_scope
from mmpose.registry import MODELS, TRANSFORMS

from mmdvln.cli import main
from mmdvln.dvln import MultiMarkupRegressionHead
from mmdvln.engine.launch import evaluate, train
from tests.host.stock import HOST_TOOLS
from tests.running import CONFIGS, quick, run_script

ALL = sorted(str(path.relative_to(CONFIGS).with_suffix("")) for path in CONFIGS.rglob("*.py"))
DA_NETS = [name for name in ALL if not name.startswith(("rtmpose", "shipped/detector"))]
LEARNING = dict(
    train_cfg__max_iters=150, codec__input_size=(32, 32), train_dataloader__batch_size=16
)


@pytest.mark.parametrize("name", DA_NETS)
def test_a_config_builds_without_data_and_its_sizes_agree(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = Config.fromfile(CONFIGS / f"{name}.py")
    init_default_scope("mmpose")
    model = MODELS.build(config.model).eval()
    size, channels = model.input_size, len(config.model.data_preprocessor.mean)
    for split in ("train", "val", "test"):
        steps = map(TRANSFORMS.build, config[f"{split}_dataloader"].dataset.pipeline)
        crops = [(step.size, step.grey) for step in steps if hasattr(step, "size")]
        assert crops == [(size, channels == 1)]
    points = model(torch.zeros(2, channels, size, size), None)[0]
    assert points.shape == (2, model.head.markup().num_points, 2)
    if name != "claims/cfp_true_side":
        assert "FlipStandardizeTransform" not in str(config.test_dataloader)


@pytest.mark.parametrize("name", ["da_300w_sfl_resnet18", "da_300w_sfl_mobilenetv2"])
@pytest.mark.slow
def test_other_backbones_train_and_test(name, drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick(name, tmp_path, model__backbone__init_cfg=None, **LEARNING)
    config.model.backbone.pop("pretrained", None)
    config.optim_wrapper.optimizer.lr = 8e-3  # for random weights
    assert list(train(config).model.head.regressors) == ["ibug68", "lapa106"]
    figures = evaluate(config)
    assert figures["300w/box_diagonal"] < 0.85 * figures["300w/mean_shape_box_diagonal"]


@pytest.mark.slow
def test_rtmpose_trains_on_two_markups_in_mmposes_own_script(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("300w", "merl_aflw"):
        shutil.copytree(drawn / "data/300w", tmp_path / "data" / name)
    options = [
        "train_cfg.max_iters=2",
        "default_hooks.logger.interval=1",
        "train_dataloader.batch_size=4",
    ]
    options += [f"{s}_dataloader.dataset.datasets.1.relabel=merl68" for s in ("train", "val")]
    config = CONFIGS / "rtmpose_300w_merl.py"
    run_script(HOST_TOOLS / "train.py", config, "--cfg-options", *options)
    log = next(tmp_path.glob("work_dirs/*/*/*.log")).read_text()
    assert all(key in log for key in ("loss_kpt_ibug68", "loss_kpt_merl68", "merl_aflw/box_diag"))


def test_a_subclass_of_the_head_trains_in_its_place(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    mine = type("MyHead", (MultiMarkupRegressionHead,), {})
    monkeypatch.setitem(MODELS.module_dict, "MyHead", mine)
    config = quick("da_300w_sfl", tmp_path, model__head__type="MyHead", codec__input_size=(32, 32))
    assert type(train(config).model.head) is mine


@pytest.fixture(scope="module")
def with_menpo(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("menpo")
    shutil.copytree(drawn / "data", folder / "data")
    for source, part in (("300w/helen/%sset", "front"), ("pfl/%s", "side")):
        for split in ("train", "test"):
            (folder / "data/menpo" / split).mkdir(parents=True, exist_ok=True)
            for file in (drawn / "data" / (source % split)).iterdir():
                shutil.copy(file, folder / "data/menpo" / split / f"{part}_{split}_{file.name}")
    return folder


@pytest.mark.parametrize(
    "steps",
    [
        ["da_menpo_profile"],
        ["da_menpo_profile_left", "cd_menpo_profile"],
        ["da_b_menpo_sfl"],
        ["da_b_menpo_pfl_left", "cd_b_menpo_pfl"],
    ],
)
@pytest.mark.slow
def test_table_1s_menpo_settings_train_and_test(steps, with_menpo, monkeypatch):
    monkeypatch.chdir(with_menpo)
    for name in steps:
        config = quick(name, None, **LEARNING)
        train(config)
    figures = evaluate(config)
    assert figures["menpo/box_diagonal"] < 0.6 * figures["menpo/mean_shape_box_diagonal"]
    if name.startswith("cd_"):
        assert figures["menpo/decision_accuracy"] > 0.9


def test_missing_data_is_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", str(CONFIGS / "da_300w_sfl.py")]) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in ("data/300w", "data/sfl", "LaPa", "make demo"))
    assert not list(tmp_path.iterdir())


def test_one_network_learns_four_real_markups(real_data, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(real_data)
    monkeypatch.chdir(tmp_path)
    options = dict(train_cfg__max_iters=200, train_dataloader__batch_size=24)
    options.update(codec__input_size=(48, 48))
    config = quick("cpu/tiny_multi", None, **options)
    train(config)
    figures = evaluate(config, split="val")
    for name in ("300w", "merl_rav", "wflw"):
        assert figures[f"{name}/box_diagonal"] < 0.8 * figures[f"{name}/mean_shape_box_diagonal"]


def test_flip_test_passes_over_a_second_set_with_no_flip_map(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    mine = dict(name="mine", num_points=106)
    config = quick("cpu/tiny_300w", tmp_path, model__head__markups=["ibug68", mine])
    sets = [dict(data_root="data/300w"), dict(data_root="data/sfl", relabel=mine)]
    config.train_dataloader.dataset.datasets = config.test_dataloader.dataset.datasets = sets
    with pytest.warns(UserWarning, match="no flip map"):
        train(config)
    plain = evaluate(config)
    config.model.test_cfg.flip_test = True
    averaged = evaluate(config)
    assert averaged["sfl/box_diagonal"] == plain["sfl/box_diagonal"]
    assert averaged["300w/box_diagonal"] != plain["300w/box_diagonal"]
