"""``--dump-info`` and MMDeploy's C++ SDK, beside MMPose's own inference."""

import numpy as np
import pytest

from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.media import read_image
from tests.deploy.host_models import heatmap, host_config, host_weights, regression, simcc
from tests.deploy.models import arbiter, photo, untrained
from tests.deploy.roads import assert_close, by_backend, by_pytorch, by_sdk, deploy, ours, stock
from tests.running import quick

pytestmark = pytest.mark.slow

BODIES = ["coco", "aic"]
ARBITER = dict(type="FlipArbiter", decision=dict(type="CandidateDecisionHead"))
SIMCC = ("simcc_x", "simcc_y")


def same_crops(size, cut, padding=1.25):
    """A photo, and boxes for the SDK and for MMPose that give both the very same pixels.

    The SDK cuts at whole pixels, and counts a box's last pixel in. Three crops pass the edge.
    """
    image, boxes = photo()
    size = np.array(size)
    corners = ((boxes[:, :2] + boxes[:, 2:] - size) / 2).round()
    corners[0], corners[1, 1], corners[-1] = (-9, -6), -11, image.shape[1::-1] - size + (7, 10)
    centres, half = corners + size / 2, size / padding / 2
    for_sdk = np.hstack([centres - half, centres + half - 1])
    centres = centres - (0 if cut == "TopdownAffine" else 0.5)
    half = (size - 1) / padding / 2 if cut == "udp" else half
    return image, for_sdk, np.hstack([centres - half, centres + half])


def in_reach(found, wanted, image, udp):
    """On a flat random map, UDP's Newton step divides by nearly 0 and lands far outside."""
    if not udp:
        return found, wanted
    near = np.abs(wanted[..., :2]).max(-1) < 1.5 * max(image.shape)
    assert near.mean() > 0.8
    return found[near], wanted[near]


@pytest.mark.parametrize(
    ("head", "markups", "model", "deploy_config"),
    [
        (heatmap(), BODIES, {}, stock()),
        (simcc(), BODIES, {}, stock(outputs=SIMCC)),
        (regression(), BODIES, {}, stock()),
        (heatmap("UDPHeatmap", (48, 48)), BODIES, {}, ours("onnxruntime")),
        (simcc(), BODIES, ARBITER, stock(outputs=SIMCC)),
        (heatmap(), None, ARBITER, stock()),
    ],
    ids=["heatmap", "simcc", "regression", "udp", "arbiter-simcc", "arbiter-plain-heatmap"],
)
def test_mmposes_heads(head, markups, model, deploy_config, tmp_path):
    udp, picked = head["decoder"]["type"] == "UDPHeatmap", dict(markup="aic") if markups else {}
    config = host_config(tmp_path, head, markups, model, udp, **picked)
    config.test_dataloader.dataset.pipeline[1].padding = 1.6
    checkpoint, out = host_weights(config), tmp_path / "out"
    files = deploy(deploy_config, config, checkpoint, out)

    size = head["decoder"]["input_size"]
    image, for_sdk, boxes = same_crops(size, "udp" if udp else "TopdownAffine", 1.6)
    wanted = by_pytorch(config, checkpoint, image, boxes)
    assert wanted.shape == (6, 14 if markups else 17, 3)
    found = by_sdk(out, image, for_sdk)
    if head["decoder"]["type"] == "MSRAHeatmap" and not model:
        # In a heatmap's outer cells, the SDK's own decoder leaves out the quarter-cell step.
        from_centre = np.abs(wanted[..., :2] - (boxes[:, None, :2] + boxes[:, None, 2:]) / 2)
        inner = (from_centre < np.array(size) / 2 - 8).all(2)
        assert inner.sum() > 20
        found, wanted = found[inner], wanted[inner]
    assert_close(*in_reach(found, wanted, image, udp), 0.1)
    face = image[:, : len(image)].copy()
    found = by_backend(config, deploy_config, files, face)
    assert_close(*in_reach(found, by_pytorch(config, checkpoint, face), face, udp), 0.05)


@pytest.mark.parametrize("grey", [False, True])
def test_our_head_and_crop_under_an_arbiter(grey, tmp_path):
    config = arbiter(tmp_path, own_backbone=False)
    config.model.test_cfg.markup = "menpo39"
    if grey:
        config.model.backbone = dict(config.model.backbone, in_channels=1)
        config.model.data_preprocessor.update(mean=[120], std=[60], bgr_to_rgb=False)
        config.test_dataloader.dataset.pipeline[1].grey = True
    checkpoint = untrained(config)
    deploy(stock(), config, checkpoint, tmp_path / "out")
    image, for_sdk, boxes = same_crops((96, 96), "CropFace")
    wanted = by_pytorch(config, checkpoint, image, boxes)
    assert_close(by_sdk(tmp_path / "out", image, for_sdk), wanted, 0.05, 0.005)


def test_fast_on_real_photos(real_data, tmp_path):
    config, out = quick("shipped/fast", tmp_path), tmp_path / "out"
    config.model.test_cfg.markup = "wflw98"
    deploy(ours("onnxruntime"), config, "mmdvln://fast", out)
    errors = []
    for face in read_faces(real_data / "photos")[:12]:
        image, box = read_image(face.image), tight_box(face.points)[None]
        error = by_sdk(out, image, box) - by_pytorch(config, "mmdvln://fast", image, box)
        errors.append(error[0, :, :2] * 96 / (1.25 * np.max(box[0, 2:] - box[0, :2])))
    assert np.shape(errors) == (12, 98, 2)
    assert np.linalg.norm(errors, axis=2).mean() < 0.5  # pixels of the crop
    assert np.abs(np.mean(errors, (0, 1))).max() < 0.25  # so no half pixel is lost
