"""Drawn faces where MMPose's configs look for their data, and those configs made small."""

import json
from pathlib import Path

import cv2
import numpy as np

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
import mmpose
from mmengine.config import Config
from mmengine.runner import Runner

from mmdvln.datasets.synthetic import _IBUG68, _pairs
from mmdvln.datasets.synthetic_head import IMAGE_SIZE, draw_face
from mmdvln.engine.launch import load_config
from mmdvln.geometry import tight_box
from mmdvln.settings.named import apply_settings
from tests.running import run_script

EXAMPLES = Path(__file__).parents[2] / "configs" / "host"
HOST_TOOLS = Path(mmpose.__file__).parent / ".mim" / "tools"
FACES = "mmpose::face_2d_keypoint"
REGRESSION = f"{FACES}/topdown_regression/wflw/td-reg_res50_8xb64-210e_wflw-256x256.py"
HEATMAP = f"{FACES}/topdown_heatmap/wflw/td-hm_hrnetv2-w18_8xb64-60e_wflw-256x256.py"
SIMCC = f"{FACES}/rtmpose/wflw/rtmpose-m_8xb64-60e_wflw-256x256.py"

# Each markup's points among the 106 that are drawn. A body's left and right are a face's here.
WFLW = [*range(55), 58, 59, 60, 61, 62, *range(66, 74), *range(75, 83), *range(84, 106)]
COCO = [54, 79, 66, 32, 0, 28, 4, 25, 7, 22, 10, 90, 84, 46, 33, 18, 14]
AIC = [4, 7, 10, 28, 25, 22, 84, 33, 14, 90, 46, 18, 51, 16]
AIC_IMAGES = "ai_challenger_keypoint_train_20170902/keypoint_train_images_20170902"
SETS = (
    ("wflw", "annotations/face_landmarks_wflw_train.json", "images", WFLW, 128),
    ("wflw", "annotations/face_landmarks_wflw_test.json", "images", WFLW, 32),
    ("300w", "annotations/face_landmarks_300w_train.json", "images", _IBUG68, 96),
    ("300w", "annotations/face_landmarks_300w_valid.json", "images", _IBUG68, 24),
    ("mine", "train.json", "images", WFLW, 5),
    ("coco", "annotations/person_keypoints_train2017.json", "train2017", COCO, 64),
    ("coco", "annotations/person_keypoints_val2017.json", "val2017", COCO, 16),
    ("aic", "annotations/aic_train.json", AIC_IMAGES, AIC, 64),
)


def draw_stock_sets(root, most=128):
    """Every face is clearly turned, the even ones to the image's left."""
    for seed, (name, file, images, sources, count) in enumerate(SETS):
        rng, labels = np.random.default_rng(seed), dict(images=[], annotations=[])
        (root / name / images).mkdir(parents=True, exist_ok=True)
        for index in range(min(count, most)):
            image, points = draw_face(rng, rng.uniform(25, 45) * (1 if index % 2 else -1))
            cv2.imwrite(str(root / name / images / f"{seed}_{index}.png"), image)
            size = dict(width=IMAGE_SIZE, height=IMAGE_SIZE)
            labels["images"].append(dict(id=index, file_name=f"{seed}_{index}.png", **size))
            labels["annotations"].append(_annotation(index, points[_pairs(sources)].mean(axis=1)))
        labels["categories"] = [dict(id=1, name="person")]
        (root / name / file).parent.mkdir(exist_ok=True)
        (root / name / file).write_text(json.dumps(labels))


def _annotation(index, points):
    """Like WFLW's own, the box is neither tight nor centred."""
    x0, y0, x1, y1 = tight_box(points).tolist()
    side = max(x1 - x0, y1 - y0)
    return dict(
        dict(id=index + 1, image_id=index, category_id=1, iscrowd=0, area=side**2),
        keypoints=np.c_[points, np.full(len(points), 2)].ravel().tolist(),
        num_keypoints=len(points),
        bbox=[x0, y0, x1 - x0, y1 - y0],
        center=[(x0 + x1) / 2, (y0 + y1) / 2 - 0.05 * side],
        scale=1.1 * side / 200,
    )


def faces(index):
    """Each image and its points, in one of ``SETS``."""
    name, file, images, _, _ = SETS[index]
    labels = json.loads(Path("data", name, file).read_text())
    for image, face in zip(labels["images"], labels["annotations"], strict=True):
        points = np.reshape(face["keypoints"], (-1, 3))[:, :2]
        yield str(Path("data", name, images, image["file_name"])), points


def nme_of(find, index, markup):
    """The inter-ocular NME of a Landmarker on one of ``SETS``, from tight boxes."""
    errors, corners = [], dict(wflw98=[60, 72], ibug68=[36, 45])[markup]
    for image, points in faces(index):
        (face,) = find(image, boxes=[tight_box(points)], markup=markup, refine=False)
        distance = np.linalg.norm(np.subtract(*points[corners]))
        errors.append(np.linalg.norm(face.points - points, axis=1).mean() / distance)
    return np.mean(errors)


def small(base, folder, text="", epochs=1, size=(48, 48)):
    """A file for a config with more lines, a tiny backbone and crops, and a short schedule."""
    path = Path(folder, "mine.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'_base_ = "{base}"\ncustom_imports = dict(imports=["mmdvln.plugin"])\n{text}')
    config = load_config(path)
    config.work_dir, config.randomness = str(folder), dict(seed=0)
    config.model.backbone = dict(type="TinyResNet", channels=(16, 32, 48, 64), blocks=(0, 0, 0))
    options = {"codec.input_size": size}
    if "heatmap_size" in config.codec:
        options |= {"codec.heatmap_size": (size[0] // 4, size[1] // 4), "codec.sigma": 1}
    elif "simcc_split_ratio" in config.codec:
        options["codec.sigma"] = (2.0, 2.0)
    _shrink_head(config, size)
    config.merge_from_dict(options)
    apply_settings(config, list(config.codec))
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        loader.update(batch_size=16, num_workers=0, persistent_workers=False)
        loader.dataset.pop("bbox_file", None)
    steps = config.train_dataloader.dataset.pipeline
    steps[:] = [s for s in steps if s.type not in ("Albumentation", "RandomHalfBody")]
    config.merge_from_dict({"augment.rotate_factor": 10, "augment.scale_factor": (0.95, 1.05)})
    apply_settings(config)
    config.train_cfg.update(max_epochs=epochs, val_interval=epochs)
    config.optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-2))
    config.param_scheduler = [
        dict(type="CosineAnnealingLR", convert_to_iter_based=True, end=epochs)
    ]
    config.default_hooks.checkpoint.interval, config.custom_hooks = epochs, []
    config.dump(path)
    return path


def _shrink_head(config, size):
    head = config.model.head.get("head", config.model.head)
    head.in_channels = 64
    if head.type == "HeatmapHead":
        config.model.neck = None
        head.update(deconv_out_channels=(32, 32), deconv_kernel_sizes=(4, 4))
        head.update(conv_out_channels=None, conv_kernel_sizes=None)
    if head.type == "RTMCCHead":
        head.update(in_featuremap_size=(size[0] // 16, size[1] // 16), final_layer_kernel_size=3)
        head.gau_cfg.update(hidden_dims=32, s=16)


def by_host_scripts(path):
    """Train, validate and test with MMPose's scripts. Returns the figures and the checkpoint."""
    run_script(HOST_TOOLS / "train.py", path)
    (best,) = path.parent.glob("best_*.pth")  # which validation chose
    run_script(HOST_TOOLS / "test.py", path, best, "--out", path.parent / "figures.json")
    return json.loads((path.parent / "figures.json").read_text()), best


def in_process(path, **options):
    """Train with MMEngine's own runner, and return it."""
    config = Config.fromfile(path)
    config.merge_from_dict({key.replace("__", "."): value for key, value in options.items()})
    runner = Runner.from_cfg(config)
    runner.train()
    return runner
