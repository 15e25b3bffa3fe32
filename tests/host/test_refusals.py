"""What cannot work is refused before a run starts, and the line in the message mends it."""

import re

import pytest
from mmengine.config import Config

from mmdvln.engine.launch import load_config
from mmdvln.engine.runner import FaceRunner
from mmdvln.settings.checks import check_config
from tests.host.stock import EXAMPLES, HEATMAP, REGRESSION
from tests.running import CONFIGS, quick

MIXED, TINY = EXAMPLES / "multi_markup_regression.py", CONFIGS / "cpu/tiny_300w.py"
OUR_HEAD = 'model = dict(head=dict(type="MultiMarkupRegressionHead", {}))'
COMBINED = 'dict(dataset=dict(type="CombinedDataset", metainfo=dict(from_file="wflw.py")))'
DECISION = 'model = dict(head=dict({}type="CandidateDecisionHead", in_channels=8))'


def written(folder, base, text, name="mine"):
    plugin = 'custom_imports = dict(imports=["mmdvln.plugin"])'
    (folder / f"{name}.py").write_text(f'_base_ = "{base}"\n{plugin}\n{text}\n')
    return load_config(folder / f"{name}.py")


def pipeline(*names):
    return f"train_dataloader = dict(dataset=dict(pipeline={[dict(type=n) for n in names]}))"


@pytest.mark.parametrize(
    ("base", "text"),
    [
        (REGRESSION, 'val_dataloader = dict(sampler=dict(type="MultiDatasetSampler"))'),
        (EXAMPLES / "sampler.py", "default_hooks = dict(sampler_seed=None)"),
        (REGRESSION, OUR_HEAD.format('markups=["ibug68"]')),
        (REGRESSION, OUR_HEAD.format('readout="spatial"')),
        (REGRESSION, OUR_HEAD.format("in_channels=0")),
        (REGRESSION, DECISION.format("_delete_=True, ")),
        (MIXED, f"train_dataloader = {COMBINED}"),
        (MIXED, 'val_evaluator = dict(_delete_=True, type="NME", norm_mode="keypoint_distance")'),
        (MIXED, 'model = dict(head=dict(_delete_=True, type="RegressionHead", num_joints=98))'),
    ],
)
def test_the_line_in_the_message_mends_the_config(base, text, tmp_path):
    with pytest.raises(ValueError, match="mine.py cannot work|needs in_channels") as refusal:
        FaceRunner.from_cfg(written(tmp_path, base, text))
    advice = re.findall(r"\b[Aa]dd (\w+ = .*)", str(refusal.value))
    lines = [line for one in dict.fromkeys(advice) for line in one.split(" and ")]
    assert lines
    check_config(written(tmp_path, tmp_path / "mine.py", "\n".join(lines), "mended"))


@pytest.mark.parametrize(
    ("base", "text", "advice"),
    [
        (REGRESSION, DECISION.format(""), "Add _delete_=True"),
        (HEATMAP, OUR_HEAD.format(""), "MultiMarkupHead"),
        (EXAMPLES / "flip_standardize.py", 'model = dict(type="FlipArbiter")', "RandomMirror"),
        (TINY, pipeline("RandomFlip", "FlipStandardizeTransform"), "RandomFlip undoes"),
        (TINY, pipeline("RandomFlip", "RandomMirror"), "mirrors twice"),
        (TINY, pipeline("RandomCropFace", "RandomFlip"), "RandomFlip must come before"),
        (TINY, pipeline("CropFace", "RandomBBoxTransform"), "must come before CropFace"),
        (TINY, pipeline("RandomBBoxTransform", "CropFace"), '"GetBBoxCenterScale", padding=1.25'),
        (TINY, "model = dict(head=dict(decoder=dict(input_size=(64, 64))))", "sizes differ"),
        (TINY, 'param_scheduler = [dict(type="PolyLR", by_epoch=False, end=9)]', "0 from step 9"),
        (TINY, 'model = dict(head=dict(type="RegressionHead"))', "pseudo_collate"),
    ],
)
def test_other_faults_are_named(base, text, advice, tmp_path):
    with pytest.raises(ValueError, match=re.escape(advice)):
        FaceRunner.from_cfg(written(tmp_path, base, text))


def test_flip_test_on_a_one_sided_model_is_warned_of(tmp_path):
    line = "model = dict(test_cfg=dict(flip_test=True))"
    with pytest.warns(UserWarning, match="flip_test=False"):
        check_config(written(tmp_path, EXAMPLES / "flip_standardize.py", line))


@pytest.mark.parametrize(
    "path", sorted([*CONFIGS.rglob("*.py"), *EXAMPLES.glob("*.py")]), ids=lambda p: p.stem
)
def test_no_committed_config_is_refused_or_goes_by_position(path):
    check_config(Config.fromfile(path))
    assert not re.search(r"pipeline(\[|\.insert)|shares=\[", path.read_text())


def test_a_config_without_our_types_is_left_alone(tmp_path):
    written(tmp_path, REGRESSION, "padding = 2\naugment = dict(anything=1)")
    config = load_config(tmp_path / "mine.py", {"codec.input_size": (64, 64)})
    assert config.model.head.decoder.input_size == (256, 256)
    assert "padding" not in config.train_dataloader.dataset.pipeline[1]
    assert quick("da_300w", tmp_path, padding=2).val_dataloader.dataset.pipeline[1].padding == 2
