"""`make detector`'s steps, run on drawn faces in a folder that holds nothing else."""

import json
import re

import cv2
import numpy as np
import onnx
import pytest
from mmengine.config import Config

from mmdvln.datasets.scenes.photos import draw_photos
from mmdvln.engine.launch import load_config, train
from mmdvln.media import write_image
from mmdvln.runtime.detection.detector import same_face
from mmdvln.runtime.detection.network import DetectorNetwork
from mmdvln.workflows.teacher.photos import read_candidates
from tests.running import CONFIGS, run_script

TOOLS, SHIPPED = CONFIGS.parents[1] / "tools", CONFIGS / "shipped"


def test_it_starts_from_nothing_and_reads_only_open_images_and_fairface():
    first, main = (Config.fromfile(SHIPPED / name) for name in ("detector_first.py", "detector.py"))
    assert "load_from" not in first
    assert main.load_from == f"work_dirs/detector_first/iter_{first.train_cfg.max_iters}.pth"
    makefile = (TOOLS.parent / "Makefile").read_text()
    text = json.dumps([first.to_dict(), main.to_dict()])
    text += makefile[makefile.index("LABEL_PHOTOS =") :]
    folders = {"data/open_images", "data/fairface", "work_dirs/detector_first"}
    assert set(re.findall(r"(?:data|work_dirs)/\w+", text)) == folders
    assert not re.search(r"://|init_cfg|pretrained", text)
    assert re.findall(r"Landmarker\((.*?)\)", (TOOLS / "label_photos.py").read_text()) == ['"open"']


def framed(photo, rng):
    """A drawn face somewhere in a wider picture, and its placement there."""
    matrix = np.array([[0.6, 0, rng.uniform(0, 90)], [0, 0.6, rng.uniform(0, 40)]])
    wall = rng.uniform(0, 255, 3).tolist()
    image = cv2.warpAffine(photo.image, matrix, (170, 120), borderValue=wall)
    return image, photo.labels[0].place.moved(matrix)


@pytest.mark.slow
def test_its_steps_give_a_file_that_finds_faces(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, photos = np.random.default_rng(0), draw_photos(70, seed=5)
    for index, photo in enumerate(photos[:30]):
        write_image(tmp_path / f"data/open_images/people/{index}.png", framed(photo, rng)[0])
    for index, photo in enumerate(photos[30:60]):
        write_image(tmp_path / f"data/fairface/train/{index}.png", photo.image)
    label = TOOLS / "label_photos.py", "--yunet", real_data / "yunet.onnx"
    run_script(*label, "data/open_images", "-o", "data/open_images/faces.csv")
    run_script(*label, "data/fairface/train", "--portraits", "-o", "data/fairface/faces.csv")

    options = {"train_cfg.max_iters": 200, "train_dataloader.batch_size": 12}
    options |= {"train_dataloader.dataset.drawn": 0, "val_dataloader.dataset.length": 48}
    options |= {"model.backbone.channels": (16, 24, 24, 24), "model.neck.channels": 24}
    options |= {"model.neck.in_channels": (24, 24, 24), "optim_wrapper.optimizer.lr": 0.01}
    for part in ("photos", "portraits"):
        options |= {f"{s}_dataloader.dataset.{part}.val_fraction": 0.2 for s in ("train", "val")}
    runner = train(load_config(SHIPPED / "detector_first.py", options))
    assert runner.message_hub.get_scalar("val/AP").current() > 0.4
    run_script(TOOLS / "export_detector.py", f"{runner.work_dir}/detector_first.py", "-o", "a.onnx")
    assert "Open Images" in onnx.load("a.onnx").metadata_props[0].value

    network, found = DetectorNetwork(tmp_path / "a.onnx"), 0
    for image, place in (framed(photo, rng) for photo in photos[60:]):
        found += sum(same_face(max(network(x)).placement, place) for x in (image, image[..., ::-1]))
    assert found >= 18
    run_script(*label, "data/open_images", "--mine", "a.onnx", "-o", "mined.csv")
    mined = read_candidates([tmp_path / "mined.csv"])
    assert sum(any(one.score > 0.5 for one in own) for own in mined.values()) >= 24
