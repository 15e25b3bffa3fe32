import numpy as np
import pytest
import torch

from mmdvln.datasets.scenes.photos import Verdict
from mmdvln.evaluation import DetectionMetric
from mmdvln.models.face_detector import decode
from tests.models.samples import build

MODEL = dict(
    type="FaceDetector",
    backbone=dict(type="TinyResNet", channels=(4, 4, 4, 4), blocks=(0, 0, 0), stem=(6, 4)),
    neck=dict(type="MergeNeck", in_channels=(4, 4, 4), channels=4),
)


def test_the_maps_that_the_loss_asks_for_decode_to_the_faces():
    places = [(30.2, 41.5, 14, 170), (90, 80, 60, -40), (-3, 100, 40, 0)]
    faces = torch.tensor([(*place, Verdict.FITTED) for place in places])
    model, maps = build(MODEL), torch.zeros(2, 6, 16, 16)
    maps[:, 0] = -4
    optimizer = torch.optim.Adam([maps.requires_grad_()])
    for rate in np.linspace(0.15, 0, 200):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        sum(model.loss(maps, [faces, faces[:0]]).values()).backward()
        optimizer.step()
    assert not len(decode(maps[1]))
    gaps = (decode(maps[0].detach())[:, None, 1:] - faces[:, :4]).abs().amax(2)
    assert gaps.amin(0).max() < 0.5 and gaps.amin(1).max() < 0.5


@pytest.mark.parametrize(
    ("side", "verdict", "pull"),
    [
        (40, Verdict.ROUGH, 1),
        (40, Verdict.UNSURE, 0),
        (8, Verdict.FITTED, 0),
        (110, Verdict.FITTED, 0),
        (200, Verdict.FITTED, -1),
    ],
)
def test_a_score_is_pulled_up_or_down_or_left_alone(side, verdict, pull):
    maps = torch.zeros(1, 6, 8, 8, requires_grad=True)
    losses = build(MODEL).loss(maps, [torch.tensor([[27.5, 27.5, side, 0, verdict]])])
    losses["loss_score"].backward()
    assert -maps.grad[0, 0, 3, 3].sign() == pull


def test_the_metric_counts_each_face_once_and_leaves_unsure_ones_out():
    true = [(20, 20, 20, 0, 3), (60, 20, 20, 0, 3), (100, 20, 20, 0, 1), (20, 90, 20, 0, 2)]
    found = [(0.9, 22, 20, 21, 350), (0.85, 20, 21, 20, 0), (0.8, 100, 20, 20, 0)]
    found += [(0.7, 70, 70, 20, 0), (0.6, 20, 90, 20, 0)]
    metric = DetectionMetric()
    metric.process(None, [{"found": torch.tensor(found), "faces": torch.tensor(true).float()}])
    expected = {"AP": (1 + 2 / 3) / 3, "shift": 0.1, "side": 0.05, "roll": 10}
    assert metric.evaluate(1) == pytest.approx(expected)
