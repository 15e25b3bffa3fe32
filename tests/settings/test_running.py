"""Under MMPose's own runner and API, a setting takes effect or is refused with its line."""

import json

import pytest
from mmengine.config import Config
from mmengine.runner import Runner

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.apis import init_model

from mmdvln.engine.launch import load_config
from mmdvln.settings.checks import check_config
from mmdvln.settings.tree import LOADERS, nodes, parse_saved_config
from tests.host.stock import EXAMPLES, REGRESSION, draw_stock_sets, small
from tests.running import CONFIGS, QUICK

TINY = CONFIGS / "cpu/tiny_300w.py"


def written(folder, name, base, text):
    (folder / name).write_text(f'_base_ = "{base}"\nwork_dir = "{folder}"\n{text}\n')
    return folder / name


def lines_of(refusal):
    return "\n".join(line.strip() for line in str(refusal.value).splitlines()[2:])


@pytest.mark.parametrize(
    "setting",
    [
        "codec = dict(input_size=(64, 48))",
        "padding = 1.5",
        "augment = dict(rotate=3)",
        "augment = dict(close_eyes=0.2)",
        "model = dict(data_preprocessor=dict(mean=[114], std=[58], bgr_to_rgb=False), "
        "backbone=dict(in_channels=1))",
    ],
)
def test_the_lines_do_what_our_scripts_do(setting, drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    mine = written(tmp_path, "mine.py", TINY, f"{setting}\ntrain_cfg = dict(max_iters=1)")
    with pytest.raises(ValueError, match="did not take effect") as refusal:
        Runner.from_cfg(Config.fromfile(mine)).train()
    assert not list(tmp_path.glob("*.pth"))

    mended = Config.fromfile(written(tmp_path, "mended.py", mine, lines_of(refusal)))
    check_config(mended)
    applied = load_config(mine)
    for key in ("model", *LOADERS):
        assert json.dumps(mended[key], sort_keys=True) == json.dumps(applied[key], sort_keys=True)


def test_an_option_is_refused_in_testing_too(tmp_path, drawn, monkeypatch):
    monkeypatch.chdir(drawn)
    config = Config.fromfile(CONFIGS / "da_300w.py")
    config.merge_from_dict({**QUICK, "train_cfg.max_iters": 1, "work_dir": str(tmp_path)})
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    Runner.from_cfg(config).train()
    config.merge_from_dict({"padding": 2, "load_from": str(tmp_path / "iter_1.pth")})
    with pytest.raises(ValueError, match=r"test_dataloader = .*'CropFace', padding=2, size=160"):
        Runner.from_cfg(config).test()


def test_init_model_refuses_only_the_settings_that_inference_needs():
    assert init_model(str(TINY), device="cpu", cfg_options={"augment.rotate": 3}).input_size == 96
    with pytest.raises(ValueError, match=r"decoder=dict\(input_size=\[64, 64\]\)"):
        init_model(str(TINY), device="cpu", cfg_options={"codec.input_size": (64, 64)})


@pytest.fixture(scope="module")
def stock_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    draw_stock_sets(folder / "data", most=16)
    return folder


@pytest.mark.parametrize(
    "example", ["sampler", "flip_standardize", "decision_head", "multi_markup_regression"]
)
def test_each_component_alone_has_a_stock_config_checked(
    example, stock_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(stock_data)
    config = Config.fromfile(small(EXAMPLES / f"{example}.py", tmp_path))
    config.merge_from_dict({"augment.rotate_factor": 33})
    with pytest.raises(ValueError, match="'RandomBBoxTransform'.*rotate_factor=33"):
        Runner.from_cfg(config).train()


def test_a_head_without_markups_is_given_their_line(stock_data, tmp_path, monkeypatch):
    monkeypatch.chdir(stock_data)
    line = 'model = dict(head=dict(type="MultiMarkupRegressionHead"))'
    config = Config.fromfile(small(REGRESSION, tmp_path, line))
    del config.model.head["markups"]
    with pytest.raises(ValueError, match=r"model = dict\(head=dict\(markups=\['wflw98'\]\)\)"):
        Runner.from_cfg(config).train()


def test_a_codec_beside_sizes_that_mmpose_spells_out_is_refused_until_it_is_an_option(tmp_path):
    mine = written(
        tmp_path, "mine.py", EXAMPLES / "sampler.py", "codec = dict(input_size=(64, 64))"
    )
    with pytest.raises(ValueError, match="--cfg-options codec.input_size=64,64"):
        check_config(load_config(mine))
    check_config(config := load_config(mine, {"codec.input_size": (64, 64)}))
    crops = nodes([config[loader] for loader in LOADERS], "TopdownAffine")
    assert [step["input_size"] for step in crops] == [(64, 64)] * 3
    assert config.model.head.decoder.input_size == (64, 64)


def test_a_saved_config_is_parsed_and_never_run(tmp_path):
    config = Config(dict(a=dict(b=(1, -2.5), c=[dict(d=None)]), e={"f.g": "h"}))
    assert parse_saved_config(config.pretty_text) == config.to_dict()
    assert parse_saved_config(f"a = open('{tmp_path}/made', 'w')") == {"a": None}
    assert not list(tmp_path.iterdir())
