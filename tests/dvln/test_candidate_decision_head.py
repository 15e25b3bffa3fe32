import math

import pytest
import torch

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.models.heads.base_head import BaseHead
from mmpose.structures import PoseDataSample

from mmdvln.dvln import CandidateDecisionHead
from tests.models.samples import labelled

# With the weights below, the logits are (0, ln 3) and (ln 4, 0).
FEATURES = [torch.tensor([[0.0, math.log(3)], [math.log(4), 0.0]])]


def identity_head(**options):
    head = CandidateDecisionHead(in_channels=2, **options)
    torch.nn.init.eye_(head.fc.weight)
    torch.nn.init.zeros_(head.fc.bias)
    return head


def test_eq_4_is_a_softmax_over_two_classes():
    assert identity_head().mirror_chance(FEATURES).tolist() == pytest.approx([3 / 4, 1 / 5])


def test_eq_3_is_the_mean_negative_log_likelihood():
    samples = [PoseDataSample(metainfo=dict(use_mirrored=True))] * 2
    losses = identity_head().loss(FEATURES, samples)
    assert losses["loss_decision"].item() == pytest.approx(-(math.log(0.75) + math.log(0.2)) / 2)
    assert losses["acc_decision"] == 0.5


@pytest.mark.parametrize(("side", "chances"), [("left", (0.75, 0.8)), ("right", (0.25, 0.2))])
def test_a_sample_without_a_label_is_labelled_by_its_side(side, chances):
    face = torch.tensor([[0.3, 0.3], [0.7, 0.3], [0.5, 0.5], [0.35, 0.7], [0.65, 0.7]])
    right, left = face.clone(), face.clone()
    right[2, 0], left[2, 0] = 0.7, 0.3
    samples = []
    for points in (right, left):
        given = dict(keypoints=points[None].numpy())
        samples.append(labelled("mtfl5", points, **given))
    loss = identity_head(side=side).loss(FEATURES, samples)["loss_decision"]
    assert loss.item() == pytest.approx(-math.log(math.prod(chances)) / 2)


def test_it_is_a_host_head_and_predicts_an_instance_for_each_sample():
    head, samples = identity_head(), [PoseDataSample(metainfo=dict(flip_indices=[1, 0, 2]))] * 2
    assert isinstance(head, BaseHead)
    first, second = head.predict(FEATURES, samples)
    assert (first.use_mirrored[0], first.side[0], second.side[0]) == (True, 1, -1)
    assert first.keypoints.shape == (1, 3, 2) and not first.keypoint_scores.any()
    swapped = [FEATURES[0].flip(0)]
    both, _ = head.predict([FEATURES, swapped], samples, dict(flip_test=True))
    assert both.mirror_chance[0] == pytest.approx((0.75 + 1 - 0.2) / 2)
