"""Small models and labelled samples for them."""

import numpy as np
import torch
from mmengine.registry import init_default_scope
from mmpose.registry import MODELS

import mmdvln.plugin  # noqa: F401
from mmdvln.datasets import PackFace
from mmdvln.markups import get_markup

SIZE = 32
CODEC = dict(type="RegressionLabel", input_size=(SIZE, SIZE))
BACKBONE = dict(type="TinyResNet", channels=(8, 8, 8), blocks=(1, 1))


def build(config):
    init_default_scope("mmpose")
    torch.manual_seed(0)
    return MODELS.build(config)


def head(markups=("mtfl5", "cfp30"), **options):
    return dict(type="MultiMarkupRegressionHead", markups=list(markups), decoder=CODEC, **options)


def labelled(name, points=None, weights=None, **more):
    """A packed sample. Its points are fractions of the crop, and random if none are given."""
    count = get_markup(name).num_points
    points = torch.rand(count, 2) if points is None else points
    weights = torch.ones(count) if weights is None else weights
    results = {
        "img": np.zeros((SIZE, SIZE, 3), np.uint8),
        "input_size": (SIZE, SIZE),
        "markup": get_markup(name),
        "transformed_keypoints": SIZE * points[None].detach().numpy(),
        "keypoints_visible": weights[None].numpy(),
    }
    return PackFace()({**results, **more})["data_samples"]
