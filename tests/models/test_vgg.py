import pytest
import torch
from mmengine.registry import init_default_scope

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.registry import MODELS

from mmdvln.models import FaceVGG
from mmdvln.models.backbones.cosine_stem import cosine_stem
from mmdvln.models.backbones.position_pooling import PositionPooling

SMALL = dict(stem=8, depths=(1, 1, 1, 1), channels=(8, 8, 8, 16), fc_channels=(10,))


@pytest.mark.parametrize("colours", [1, 3])
def test_the_stem_is_fixed_and_only_its_mean_filters_see_a_flat_patch(colours):
    weight = cosine_stem(colours, 32)[0].weight
    assert not weight.requires_grad and torch.equal(weight[:16], -weight[16:])
    assert (weight[:16].sum((2, 3)).abs().amax(1) > 1e-4).sum() == colours
    filters = weight[:16].flatten(1)
    assert torch.linalg.cond(filters) < 3  # nearly orthogonal


@pytest.mark.parametrize("stem", [7, 74])
def test_a_stem_that_the_filters_cannot_fill_is_refused(stem):
    with pytest.raises(ValueError, match="even, and at most 72"):
        FaceVGG(in_channels=1, stem=stem)


@pytest.mark.parametrize("width, height", [(32, 32), (160, 160), (72, 100)])
def test_the_maps_are_at_strides_8_to_32_and_the_vector_has_both_parts(width, height):
    *maps, vector = FaceVGG((width, height), positions=5, **SMALL)(torch.rand(2, 3, height, width))
    assert [x.shape[2:] for x in maps] == [(height // s, width // s) for s in (8, 16, 32)]
    assert vector.shape == (2, 3 * 5 + 10)


def test_a_position_is_where_its_feature_is():
    pooling = PositionPooling([1], channels=1, count=1)
    pooling.merge = torch.nn.Identity()
    pooling.weight.data = torch.tensor([[[0.0], [0], [1], [50]]])
    spot = torch.zeros(1, 1, 4, 8)
    spot[0, 0, 1, 6] = 1
    assert pooling([spot])[0].tolist() == pytest.approx([6.5 / 8 - 0.5, 1.5 / 4 - 0.5, 0.1])


def test_each_point_starts_as_a_position_of_its_own_while_they_last():
    init_default_scope("mmpose")
    head = dict(type="MultiMarkupRegressionHead", markups=["mtfl5", "cfp30", "ibug68"])
    backbone = dict(type="FaceVGG", input_size=32, positions=12, **SMALL)
    model = MODELS.build(
        dict(type="DANet", backbone=backbone, head=dict(head, decoder=dict(input_size=(32, 32))))
    ).eval()
    feats = model.extract_feat(torch.rand(2, 3, 32, 32))
    points, _ = model.head(feats, torch.arange(103))
    assert torch.allclose(points[:, :12].flatten(1), 0.5 + feats[-1][:, :24], atol=1e-6)
    assert model.head.regressors["cfp30"].weight[7:].abs().max() < 0.1
