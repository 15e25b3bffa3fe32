"""One line in one of MMPose's configs gives one component."""

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.runner import Runner
from mmpose.apis import inference_topdown, init_model

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.datasets import MultiMarkupDataset
from mmdvln.datasets.metainfo import _HOST_FILES, as_markup
from mmdvln.markups import Markup, get_markup
from mmdvln.markups.sides import facing
from tests.host.stock import EXAMPLES, HEATMAP, REGRESSION, SIMCC, in_process, nme_of, small

TURNED = """
turn = dict(type="FlipStandardizeTransform", side="{side}")
steps = [turn if step["type"] == "RandomFlip" else step for step in _base_.train_pipeline]
train_dataloader = dict(dataset=dict(pipeline=steps))
model = dict(test_cfg=dict(flip_test=False))
"""
ARBITER = """
decision = dict(type="CandidateDecisionHead", hidden_channels=32)
model = dict(type="FlipArbiter", da_net="{folder}", decision=decision)
"""
TWO_SETS = (EXAMPLES / "multi_markup_regression.py").read_text().partition("\nw300 = ")
TWO_SETS = "".join(TWO_SETS[1:])
WRAPPED = 'model = dict(head=dict(_delete_=True, type="MultiMarkupHead", head=_base_.model.head))'


def test_every_metainfo_of_mmposes_is_a_markup():
    markups = {path.stem: as_markup(path.stem) for path in _HOST_FILES.glob("*.py")}
    assert len(markups) > 50
    assert [markups[name] for name in ("300w", "wflw", "lapa")] == [
        get_markup(name) for name in ("ibug68", "wflw98", "lapa106")
    ]
    assert markups["coco"].flip[:5] == (0, 2, 1, 4, 3) and len(markups["coco"].lines) == 19
    assert [name for name, markup in markups.items() if markup.flip is None] == ["deepfashion2"]
    written = Config.fromfile(_HOST_FILES / "aic.py").dataset_info
    assert as_markup(written) == as_markup(str(_HOST_FILES / "aic.py")) == markups["aic"]


@pytest.mark.parametrize("roll", [0, 50, -50])
def test_a_flip_map_tells_the_side_at_any_usual_roll(roll):
    points = np.array([[0.5, -3], [1, -3.2], [-1, -3.2], [2, 2], [-2, 2]])
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    markup, turn = Markup("body", 5, (0, 2, 1, 4, 3)), np.array([[cos, sin], [-sin, cos]])
    assert facing(markup, points @ turn) > 0 > facing(markup, points * (-1, 1) @ turn)
    with pytest.raises(ValueError, match="nothing tells its sides apart"):
        facing(as_markup("onehand10k"), np.zeros((21, 2)))


def test_the_regression_head_takes_its_markup_from_the_dataset(tmp_path):
    line = 'model = dict(head=dict(type="MultiMarkupRegressionHead"))'
    runner = in_process(small(REGRESSION, tmp_path, line))
    assert list(runner.model.head.regressors) == ["wflw98"]
    assert np.isfinite(runner.test()["NME"])


def test_each_set_of_a_mix_is_flipped_by_its_own_map(tmp_path):
    config = Config.fromfile(small(EXAMPLES / "multi_markup_regression.py", tmp_path))
    parts = config.train_dataloader.dataset.datasets
    plain = MultiMarkupDataset(parts, [dict(type="LoadImage")])
    flipped = MultiMarkupDataset(parts, [dict(type="LoadImage"), dict(type="RandomFlip", prob=1.0)])
    for index, name in ((0, "wflw98"), (len(plain) - 1, "ibug68")):
        wanted = plain[index]["keypoints"][0, list(get_markup(name).flip)] * (-1, 1) + (127, 0)
        np.testing.assert_allclose(flipped[index]["keypoints"][0], wanted, atol=1e-4)


def test_stock_combined_dataset_and_evaluator_serve_where_nothing_is_flipped(tmp_path):
    config = Config.fromfile(small(EXAMPLES / "multi_markup_regression.py", tmp_path))
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        loader.dataset.update(type="CombinedDataset", metainfo=dict(from_file="wflw.py"))
        loader.dataset.pipeline = [s for s in loader.dataset.pipeline if s.type != "RandomFlip"]
    config.default_hooks.checkpoint.save_best = None
    config.val_evaluator = dict(
        type="MultiDatasetEvaluator",
        metrics=[
            dict(type="NME", norm_mode="keypoint_distance", prefix=p) for p in ("wflw", "300w")
        ],
        datasets=config.val_dataloader.dataset.datasets,
    )
    runner = Runner.from_cfg(config)
    runner.train()
    stock, ours = runner.val(), runner.test()
    assert stock == pytest.approx({key: ours[key] for key in ("wflw/NME", "300w/NME")})


@pytest.mark.parametrize("base", [HEATMAP, SIMCC], ids=["heatmap", "simcc"])
@pytest.mark.slow
def test_a_host_head_learns_two_markups(base, tmp_path):
    path = small(base, tmp_path, WRAPPED + TWO_SETS, epochs=12)
    before = Runner.from_cfg(Config.fromfile(path)).test()
    after = in_process(path).test()
    assert all(after[key] < 0.2 < before[key] for key in ("wflw/NME", "300w/NME"))
    assert main(["export", str(path), "--out", str(tmp_path / "m.onnx")]) == 0
    find = Landmarker(tmp_path / "m.onnx")
    assert nme_of(find, 1, "wflw98") == pytest.approx(after["wflw/NME"], rel=0.02)
    assert nme_of(find, 3, "ibug68") == pytest.approx(after["300w/NME"], rel=0.02)


def test_a_plain_checkpoint_starts_the_first_markup_and_lambda_scales_its_loss(tmp_path):
    plain = in_process(small(HEATMAP, tmp_path / "plain", TURNED.format(side="left")))
    config = Config.fromfile(small(HEATMAP, tmp_path, WRAPPED + TWO_SETS))
    config.load_from = str(tmp_path / "plain/epoch_1.pth")
    runner = Runner.from_cfg(config)
    runner.load_or_resume()
    model = runner.model.eval()
    assert torch.equal(
        model.head.heads.wflw98.final_layer.weight, plain.model.head.final_layer.weight
    )

    batch = model.data_preprocessor(next(iter(runner.train_dataloader)))
    before = model(**batch, mode="loss")
    model.head.lambdas["ibug68"] = 0.25
    after = model(**batch, mode="loss")
    assert after["loss_kpt_wflw98"] == before["loss_kpt_wflw98"]
    assert after["loss_kpt_ibug68"].item() == pytest.approx(before["loss_kpt_ibug68"].item() / 4)


@pytest.mark.parametrize(
    "base", [REGRESSION, HEATMAP, SIMCC], ids=["regression", "heatmap", "simcc"]
)
@pytest.mark.slow
def test_an_arbiter_wraps_a_host_model(base, tmp_path):
    one_sided = in_process(small(base, tmp_path / "da", TURNED.format(side="left"), epochs=15))
    alone = one_sided.test()["NME"]
    path = small(base, tmp_path / "cd", ARBITER.format(folder=tmp_path / "da"), epochs=10)
    runner = in_process(path)
    decided = runner.test()["NME"]
    assert decided < 0.75 * alone
    runner.model.test_cfg["form"] = "three_pass"
    assert runner.test()["NME"] == pytest.approx(decided, rel=1e-3)

    model = init_model(str(path), str(tmp_path / "cd/epoch_10.pth"), "cpu")
    sides = [inference_topdown(model, f"data/wflw/images/1_{i}.png")[0] for i in range(2)]
    assert [sample.pred_instances.keypoints.shape for sample in sides] == [(1, 98, 2)] * 2
    assert main(["export", str(path), "--out", str(tmp_path / "m.onnx")]) == 0
    assert Landmarker(tmp_path / "m.onnx").info.decision == "graph"


def test_an_arbiter_refuses_a_network_of_the_other_side(tmp_path):
    in_process(small(REGRESSION, tmp_path / "da", TURNED.format(side="right")))
    path = small(REGRESSION, tmp_path / "cd", ARBITER.format(folder=tmp_path / "da"))
    with pytest.raises(ValueError, match='turned right.*Add model = dict\\(side="right"\\)'):
        in_process(path)
    assert in_process(path, model__side="right").epoch == 1
