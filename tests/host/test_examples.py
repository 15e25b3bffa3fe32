"""configs/host, through MMPose's own train.py and test.py."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from mmengine.config import Config
from mmengine.runner import Runner
from mmpose.apis import inference_topdown, init_model

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.geometry import tight_box
from mmdvln.markups.sides import facing
from mmdvln.runtime.model import Model
from tests.host.stock import EXAMPLES, by_host_scripts, faces, nme_of, small


def error(found, points):
    box = tight_box(points)
    return np.linalg.norm(found - points, axis=1).mean() / np.hypot(*(box[2:] - box[:2]))


def errors_by_side(path, checkpoint):
    """The mean errors of the test faces that look left, and of those that look right."""
    config = Config.fromfile(path)
    config.load_from = str(checkpoint)
    runner, errors = Runner.from_cfg(config), []
    runner.load_or_resume()
    for batch in runner.test_dataloader:
        for sample in runner.model.eval().test_step(batch):
            errors.append(
                error(sample.pred_instances.keypoints[0], sample.gt_instances.keypoints[0])
            )
    return np.mean(errors[::2]), np.mean(errors[1::2])


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_is_a_few_lines_on_one_of_mmposes_configs(path):
    lines = path.read_text().splitlines()
    assert len(lines) < 25 and lines[1].startswith('_base_ = "mmpose::')


def test_the_sampler_gives_five_faces_a_quarter_of_every_batch(tmp_path):
    path = small(EXAMPLES / "sampler.py", tmp_path, epochs=2)
    figures, _ = by_host_scripts(path)
    assert np.isfinite(figures["NME"]) and (tmp_path / "epoch_2.pth").is_file()

    loader, epochs = Runner.from_cfg(Config.fromfile(path)).train_dataloader, []
    for epoch in range(2):
        loader.sampler.set_epoch(epoch)
        epochs.append([[s.img_path for s in batch["data_samples"]] for batch in loader])
    assert len(epochs[0]) == len(loader) == 9 and epochs[0] != epochs[1]
    for batch in epochs[0][:-1]:
        assert Counter(Path(image).parts[1] for image in batch) == {"wflw": 12, "mine": 4}


@pytest.mark.slow
def test_one_regression_network_learns_two_markups_and_exports(tmp_path, capsys):
    path = small(EXAMPLES / "multi_markup_regression.py", tmp_path, epochs=15)
    figures, best = by_host_scripts(path)
    assert figures["wflw/NME"] < 0.15 and figures["300w/NME"] < 0.15

    assert main(["export", str(path), str(best), "--out", str(tmp_path / "m.onnx")]) == 0
    find = Landmarker(tmp_path / "m.onnx")
    assert Model(tmp_path / "m.onnx").info.padding == pytest.approx(1.1 * 1.25, abs=0.01)
    assert nme_of(find, 1, "wflw98") == pytest.approx(figures["wflw/NME"], rel=0.1)
    assert nme_of(find, 3, "ibug68") == pytest.approx(figures["300w/NME"], rel=0.1)


@pytest.mark.slow
def test_one_heatmap_network_learns_two_bodies_and_exports(tmp_path):
    path = small(EXAMPLES / "multi_markup_body.py", tmp_path, epochs=32, size=(48, 64))
    figures, best = by_host_scripts(path)
    assert figures["coco/AP .5"] > 0.9

    model = init_model(str(path), str(best), "cpu", {"model.test_cfg.markup": "aic"})
    errors, sides, aic = [], [], model.head.markup()
    for image, points in list(faces(7))[:16]:
        (sample,) = inference_topdown(model, image, tight_box(points)[None])
        errors.append(error(sample.pred_instances.keypoints[0], points))
        sides.append(facing(aic, sample.pred_instances.keypoints[0]) * facing(aic, points) > 0)
    assert np.mean(errors) < 0.1 and np.mean(sides) > 0.8

    assert main(["export", str(path), str(best), "--out", str(tmp_path / "m.onnx")]) == 0
    find, apart = Landmarker(tmp_path / "m.onnx"), []
    assert find.markups == ["coco", "aic"]
    for image, points in list(faces(7))[:16]:
        (sample,) = inference_topdown(model, image, tight_box(points)[None])
        (body,) = find(image, [tight_box(points)], "aic")
        apart += list(np.linalg.norm(body.points - sample.pred_instances.keypoints[0], axis=1))
    assert np.mean(np.less(apart, 0.02)) > 0.95
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    feeds = {"input": np.zeros((5, 3, 64, 48), np.float32), "rows": np.arange(1)}
    (maps,) = session.run(["output"], feeds)
    assert maps.shape == (5, 17, 16, 12)


@pytest.mark.slow
def test_a_decision_head_alone_learns_the_side(tmp_path):
    figures, _ = by_host_scripts(small(EXAMPLES / "decision_head.py", tmp_path, epochs=10))
    assert figures["wflw/side_accuracy"] > 0.9


@pytest.mark.slow
def test_a_standardized_network_knows_one_side_and_its_arbiter_both(tmp_path):
    path = small(EXAMPLES / "flip_standardize.py", tmp_path / "da", epochs=20)
    _, da_net = by_host_scripts(path)
    left, right = errors_by_side(path, da_net)
    assert right > 2 * left

    text = f'model = dict(da_net="{da_net}")'
    path = small(EXAMPLES / "flip_arbiter.py", tmp_path / "cd", text, epochs=10)
    figures, best = by_host_scripts(path)
    assert figures["wflw/side_accuracy"] > 0.9
    assert max(errors_by_side(path, best)) < 1.3 * left
