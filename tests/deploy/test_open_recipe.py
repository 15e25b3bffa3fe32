"""`open`'s recipe, run on painted heads in a folder that holds nothing else."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from mmengine.config import Config
from numpy.testing import assert_allclose

from mmdvln import Face, Landmarker, Tracker
from mmdvln.cli import main
from mmdvln.deploy.export import export
from mmdvln.engine.launch import train
from mmdvln.geometry import Placement, tight_box
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from mmdvln.media import write_image
from mmdvln.runtime import query
from mmdvln.runtime.detection.detector import Detector
from mmdvln.runtime.detection.pyramid import Detection
from mmdvln.settings.tree import nodes
from mmdvln.workflows.adapt.graph import MixedRows, add_rows
from mmdvln.workflows.teacher.deriving import derive
from tests.running import CONFIGS, quick
from tests.workflows.teacher.heads import painted, posed, write_set

pytestmark = pytest.mark.slow

SHAPE = posed(30, 10, 5)
IMAGE, BOX = painted(SHAPE), tight_box(SHAPE[:, :2])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("open"), np.random.default_rng(0)
    write_set(folder / "data/fairface", "train", 200)
    for name, split in (("fairface", "rest"), ("open_images", "train"), ("open_images", "rest")):
        write_set(folder / "data" / name, split, 20)
    for name in ("rooms", "things", "dogs", "more_people"):
        wall = noise.integers(0, 60, (8, 8, 3), np.uint8).repeat(16, 0).repeat(16, 1)
        write_image(folder / "data/open_images" / name / "wall.png", wall)
    write_image(folder / "work_dirs/open_first/false_faces/wall.png", wall)
    options = dict(model__backbone__channels=(16, 24, 32, 32), codec__input_size=(64, 64))
    options |= dict(train_dataloader__batch_size=16)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for stage, steps in (("open_first", 300), ("open", 200)):
            work = folder / "work_dirs" / stage
            config = quick(f"shipped/{stage}", work, train_cfg__max_iters=steps, **options)
            next(nodes(config.train_dataloader, "LoseFace")).prob = 0.2  # for so short a run
            train(config)
            last, weights = stage == "open", work / "first.safetensors"
            report = export(config, work, folder / "open.onnx", int8=last, weights_out=weights)
    return folder / "open.onnx", config, report


def test_it_starts_from_nothing_and_reads_only_fairface_and_open_images(made):
    first, second = (Config.fromfile(CONFIGS / f"shipped/{n}.py") for n in ("open_first", "open"))
    assert "load_from" not in first
    text, report = json.dumps([first.to_dict(), second.to_dict()]), made[2]
    folders = {"data/fairface", "data/open_images", "work_dirs/open_first"}
    assert set(re.findall(r"(?:data|work_dirs)/\w+", text)) == folders
    assert not re.search(r"://|pseudo_labels|init_cfg|pretrained", text)
    assert not report.missing and set(report.calibrations) == {"ibug68", "mesh478", "mtfl5"}
    assert max(after for _, after in report.errors.values()) < 0.06


@pytest.mark.parametrize("markup", ["ibug68", "mesh478", "mtfl5"])
def test_its_pose_reads_no_shape_from_the_research_sets(made, markup, monkeypatch):
    monkeypatch.delattr(query, "fitted")
    points = SHAPE[:, :2] if markup == "mesh478" else derive(SHAPE[:, :2], markup)
    (face,) = Landmarker(made[0])(IMAGE, [tight_box(points)], markup)
    assert 10 < face.pose.yaw < 45 and abs(face.pose.roll - 5) < 8
    assert abs(face.points - points).mean() < 5


@pytest.mark.parametrize("angles", [(0, 0, 0), (70, -30, 20), (-85, 40, -35), (20, 10, 170)])
def test_angles_are_in_aflw2000s_order(made, angles):
    asked, shape = Landmarker(made[0]).locator("mesh478").query, posed(*angles)[:, :2]
    table = np.concatenate([derive(shape, "ibug68"), shape])
    face = Face(asked, table[asked.rows], np.ones(len(asked.rows)))
    assert_allclose(face.pose, angles, atol=0.01)
    assert_allclose(
        posed(scale=1, centre=(0, 0)) @ face.rotation.T, posed(*angles, 1, (0, 0)), atol=1e-4
    )


def test_depth_is_in_the_images_pixels_and_only_the_mesh_has_it(made):
    find = Landmarker(made[0])
    for zoom in (1, 3):
        image = IMAGE.repeat(zoom, 0).repeat(zoom, 1)
        (face,) = find(image, [BOX * zoom], "mesh478")
        assert 0.6 < np.polyfit(SHAPE[:, 2], face.depth / zoom, 1)[0] < 1.3
    assert len(face.to_dict()["depth"]) == 478
    (flat,) = find(IMAGE, [BOX])
    assert flat.depth is None and "depth" not in flat.to_dict()
    track = Tracker(find, "mesh478", detect_every=None)
    followed = [track(IMAGE, [BOX])[0] for _ in range(3)][-1]
    assert abs(followed.depth - face.depth / 3).mean() < 3


def test_quality_tells_a_face_from_none(made):
    find = Landmarker(made[0])
    assert find(np.zeros_like(IMAGE), [BOX])[0].quality < 0.6 * find(IMAGE, [BOX])[0].quality


def test_predict_writes_depth(made, tmp_path, monkeypatch):
    found = [Detection(0.99, Placement.around(BOX))]
    monkeypatch.setattr(Detector, "__call__", lambda *_: found)
    write_image(tmp_path / "a.png", IMAGE)
    options = ["--model", str(made[0]), "--markup", "mesh478", "--max-faces", "1"]
    assert main(["predict", str(tmp_path / "a.png"), "-o", str(tmp_path / "a.csv"), *options]) == 0
    assert np.corrcoef(read_faces(tmp_path / "a.csv", "all")[0].depth, SHAPE[:, 2])[0, 1] > 0.9


def test_an_adapted_model_keeps_its_depth(made, tmp_path):
    find = Landmarker(made[0])
    info = replace(find.info, markups=(*find.info.markups, Markup("two", 2)), derived=("two",))
    added = MixedRows(np.array([36, 45]), np.eye(2, dtype=complex), np.eye(2), np.zeros(2))
    (tmp_path / "more.onnx").write_bytes(add_rows(made[0].read_bytes(), added, info))
    more = Landmarker(tmp_path / "more.onnx")
    assert_allclose(*(one(IMAGE, [BOX], "mesh478")[0].depth for one in (find, more)), atol=1e-3)
    assert more(IMAGE, [BOX], "two")[0].depth is None
