import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import mmpose
import numpy as np
import pytest
from mmpose.registry import HOOKS, VISUALIZERS

from mmdvln.datasets.synthetic import draw_dataset
from mmdvln.evaluation import FaceVisualizer
from mmdvln.media import read_image, write_image
from tests.evaluation.samples import sample, shape

FIVE = np.array([[20, 20], [180, 20], [100, 100], [40, 180], [160, 180]], float)
BLACK = np.zeros((200, 200, 3), np.uint8)


def draw(face, **options):
    visualizer = VISUALIZERS.build({"type": "FaceVisualizer", "name": "test_visualizer"})
    return visualizer.add_datasample("face", BLACK, face, **options)


def green(image):
    return (image[..., 1] > 150) & (image[..., [0, 2]].max(axis=2) < 0.5 * image[..., 1])


def test_draws_points_and_the_markups_lines():
    marked = green(draw(sample(FIVE, FIVE, "mtfl5"), draw_gt=False))
    assert marked[20, 20] and marked[100, 100] and marked[180, 100]
    assert not marked[20, 100]
    assert not BLACK.any()


def test_an_unlabelled_point_and_its_line_are_left_out():
    truth = FIVE.copy()
    truth[4] = np.nan
    marked = green(draw(sample(truth, FIVE, "mtfl5"), draw_pred=False))
    assert marked[180, 40]
    assert not marked[0, 0] and not marked[90, 20] and not marked[180, 100]


def test_a_prediction_in_another_markup_gets_no_lines():
    marked = green(draw(sample(shape(), FIVE), draw_gt=False))
    assert marked[180, 40] and not marked[180, 100]


def test_numbers():
    face = sample(FIVE, FIVE, "mtfl5")
    assert draw(face, show_kpt_idx=True).sum() > draw(face).sum()


def test_mmposes_hook_draws_mixed_markups(tmp_path):
    FaceVisualizer.get_instance("test_hook")
    hook = HOOKS.build({"type": "PoseVisualizationHook", "enable": True, "out_dir": "shown"})
    outputs = []
    for name in ("ibug68", "cfp30"):
        write_image(tmp_path / f"{name}.png", BLACK)
        path = str(tmp_path / f"{name}.png")
        outputs.append(sample(shape(name), shape(name), name, img_path=path))
    evaluator = SimpleNamespace(dataset_meta={"keypoint_colors": [[255, 0, 0]] * 68})
    runner = SimpleNamespace(work_dir=str(tmp_path), timestamp="now", test_evaluator=evaluator)
    hook.after_test_iter(runner, 0, {}, outputs)
    for name in ("ibug68", "cfp30"):
        x, y = shape(name)[-1].round().astype(int)
        assert read_image(tmp_path / f"now/shown/{name}_0.png")[y, x, 1] > 100


@pytest.mark.parametrize(
    ("mode", "grey"), [("original", False), ("transformed", False), ("transformed", True)]
)
def test_mmposes_browser_shows_mixed_markups(tmp_path, monkeypatch, mode, grey):
    draw_dataset(tmp_path, faces=1)
    dataset = {
        "type": "MixedDataset",
        "datasets": [{"data_root": str(tmp_path / name)} for name in ("300w", "sfl", "pfl")],
        "split": "test",
        "pipeline": [
            {"type": "LoadFace"},
            {"type": "CropFace", "size": 192, "grey": grey},
            {"type": "PackFace"},
        ],
    }
    config, out = tmp_path / "config.py", tmp_path / "shown"
    config.write_text(
        f"train_dataloader = dict(dataset={dataset!r})\n"
        "visualizer = dict(type='FaceVisualizer', name='test_browser')\n"
    )
    arguments = [str(config), "--output-dir", str(out), "--not-show", "--mode", mode]
    monkeypatch.setattr(sys, "argv", ["browse", *arguments, "--max-item-per-dataset", "1"])
    tool = Path(mmpose.__file__).parent / ".mim/tools/misc/browse_dataset.py"
    runpy.run_path(str(tool), run_name="__main__")
    pictures = sorted(out.glob("*/*.jpg"))
    assert [path.parent.name for path in pictures] == ["300w", "pfl", "sfl"]
    for picture in map(read_image, pictures):
        assert picture.shape[0] == 192 or mode == "original"
        assert not grey or (picture[..., 1].astype(int) - picture[..., 2] > 30).sum() > 100
