"""Settings by name."""

import pytest

from mmdvln.engine.launch import evaluate, load_config, train
from mmdvln.engine.runner import FaceRunner
from mmdvln.settings.tree import LOADERS, nodes
from tests.running import CONFIGS, QUICK, quick


@pytest.fixture(autouse=True)
def in_drawn(drawn, monkeypatch):
    monkeypatch.chdir(drawn)


def child(folder, text, base="da_300w"):
    (folder / "mine.py").write_text(f'_base_ = "{CONFIGS / base}.py"\n{text}\n')
    return load_config(folder / "mine.py", QUICK, folder)


def crops(config):
    return list(nodes([config[loader] for loader in LOADERS], "CropFace", "RandomCropFace"))


@pytest.mark.parametrize("way", ["file", "option", "dumped", "assignment"])
def test_one_setting_gives_every_size(way, tmp_path):
    config = child(tmp_path, "codec = dict(input_size=(64, 64))" if way == "file" else "")
    if way == "dumped":
        config.dump(tmp_path / "dumped.py")
    if way in ("option", "dumped"):
        file = tmp_path / ("mine.py" if way == "option" else "dumped.py")
        config = load_config(file, {"codec.input_size": (64, 64)}, tmp_path)
    if way == "assignment":
        config.codec.input_size = (64, 64)
    model = FaceRunner.from_cfg(config).model
    assert [crop["size"] for crop in crops(config)] == [64] * 3
    assert model.input_size == model.head.input_size == config.model.backbone.input_size == 64


def test_sizes_that_a_config_spells_out_are_kept(tmp_path):
    text = """
model = dict(backbone=dict(input_size=64), head=dict(decoder=dict(input_size=(64, 64))))
_base_.train_dataloader.dataset.pipeline[2].update(size=64)
_base_.val_dataloader.dataset.pipeline[1].update(size=64)
_base_.test_dataloader.dataset.pipeline[1].update(size=64)
"""
    assert FaceRunner.from_cfg(child(tmp_path, text)).model.input_size == 64


@pytest.mark.slow
def test_a_tall_input_learns_and_decodes(tmp_path):
    options = dict(codec__input_size=(48, 80), train_cfg__max_iters=150, augment__cover=0.2)
    config = quick("cpu/tiny_300w", tmp_path, **options, augment__noise=0.2, augment__blur=0.2)
    config.model.test_cfg.flip_test = True
    assert train(config).model.input_size == (48, 80)
    figures = evaluate(config)
    assert figures["300w/box_diagonal"] < 0.7 * figures["300w/mean_shape_box_diagonal"]


def test_padding_and_augmentation_go_by_name(tmp_path):
    child(tmp_path, "padding = 1.5\naugment = dict(rotate=3, blur=0.2, mirror=0)")
    config = load_config(tmp_path / "mine.py", {"augment.blur": 0.4, "augment.close_eyes": 0.1})
    assert [crop["padding"] for crop in crops(config)] == [1.5] * 3
    inherited = dict(scale=0.05, shift=0.025, rough=0.03)
    assert config.train_dataloader.dataset.pipeline == [
        dict(type="LoadFace"),
        dict(type="RandomMirror", prob=0.0),
        dict(type="CloseEyes", prob=0.1),
        dict(type="RandomCropFace", size=160, padding=1.5, rotate=3, **inherited),
        dict(type="DegradeFace", cover=0.3, blur=0.4, colour=0.7, noise=0.1),
        dict(type="PackFace"),
    ]


def test_a_step_that_is_added_does_only_what_was_named(tmp_path):
    config = child(tmp_path, "augment = dict(blur=0.4)", base="../_base_/models/da_net")
    *_, crop, added, _ = config.train_dataloader.dataset.pipeline
    assert crop["type"] == "RandomCropFace"
    assert added == dict(type="DegradeFace", colour=0.0, blur=0.4)


@pytest.mark.parametrize(
    ("name", "cause"), [("rotation", "it takes rotate"), ("rotate_factor", "pipeline has none")]
)
def test_an_amount_that_sets_nothing_is_an_error(name, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        child(tmp_path, f"augment = dict({name}=3)")


@pytest.mark.parametrize("name", ["sfl", "lapa106"])
def test_a_share_goes_by_the_sets_name_or_its_markups(name, tmp_path):
    config = quick("da_300w_sfl", tmp_path, **{f"train_dataloader__sampler__shares__{name}": 3})
    assert sorted(FaceRunner.from_cfg(config).train_dataloader.sampler.pattern) == [0, 1, 1, 1]
    config.train_dataloader.sampler.shares = dict(wflw98=2)
    with pytest.raises(ValueError, match=r"wflw98.*300w \(ibug68\), sfl \(lapa106\)"):
        _ = FaceRunner.from_cfg(config).train_dataloader
