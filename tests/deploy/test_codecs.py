"""The traceable decoders against MMPose's own, at the edges of the maps too."""

import numpy as np
import pytest
import torch
from mmpose.registry import KEYPOINT_CODECS

from mmdvln.deploy.codecs import DECODERS

SIZE, CELLS = (48, 64), (12, 16)
MAPS = dict(input_size=SIZE, heatmap_size=CELLS)


def bumps(centres, length, sigma):
    return np.exp(-((np.arange(length) - centres[:, None]) ** 2) / (2 * sigma**2))


def heatmaps():
    """A slanted peak near every cell, and last two maps with nothing positive."""
    rng = np.random.default_rng(0)
    cells = np.mgrid[: CELLS[0], : CELLS[1]].reshape(2, -1)
    x, y = cells + rng.uniform(-0.4, 0.4, cells.shape)
    across, down = np.arange(CELLS[0]) - x[:, None, None], np.c_[: CELLS[1]] - y[:, None, None]
    maps = np.exp(-(across**2 + down**2 + 0.6 * across * down) / 4)
    maps *= rng.uniform(0.3, 1, (len(maps), 1, 1))
    return np.concatenate([maps, 0 * maps[:1] - 0.1, -maps[100:101] - 0.1]).astype(np.float32)


def assert_decodes_alike(config, *outputs, arrange=lambda x: x):
    codec = KEYPOINT_CODECS.build(config)
    wanted_points, wanted_scores = codec.decode(*(output.copy() for output in outputs))
    given = (arrange(torch.from_numpy(output)) for output in outputs)
    points, scores = DECODERS[config["type"]](codec, *given)
    np.testing.assert_allclose(points.numpy() * SIZE, wanted_points, 0, 2e-3)
    np.testing.assert_allclose(scores.numpy(), wanted_scores, 0, 1e-5)


@pytest.mark.parametrize(
    "config",
    [
        dict(type="MSRAHeatmap", sigma=1.5),
        dict(type="MSRAHeatmap", sigma=1.5, unbiased=True),
        dict(type="MSRAHeatmap", sigma=1.5, unbiased=True, blur_kernel_size=3),
        dict(type="UDPHeatmap", sigma=1.5),
        dict(type="MegviiHeatmap", kernel_size=5),
    ],
    ids=["msra", "dark", "dark-3", "udp", "megvii"],
)
def test_heatmaps(config):
    maps = heatmaps()
    if config["type"] == "UDPHeatmap":  # For a map without a peak, it reads the one before.
        maps = np.concatenate([maps[:-2], maps[100:101], maps[-1:]])
    assert_decodes_alike({**config, **MAPS}, maps, arrange=lambda maps: maps[None])


def test_udps_combined_maps():
    maps = heatmaps()[:-2]
    offsets = np.random.default_rng(0).normal(size=(len(maps), 2, *maps.shape[1:]))
    combined = np.concatenate([maps[:, None], offsets], 1, dtype=np.float32)
    assert_decodes_alike(
        dict(type="UDPHeatmap", heatmap_type="combined", blur_kernel_size=3, **MAPS),
        combined.reshape(-1, *maps.shape[1:]),
        arrange=lambda flat: flat.reshape(1, *combined.shape),
    )


@pytest.mark.parametrize("use_dark", [False, True])
def test_simcc(use_dark):
    rng, bins = np.random.default_rng(0), []
    for length in SIZE:
        peaks = bumps(np.linspace(0.1, 2 * length - 1.1, 90), 2 * length, 3)
        bins.append((peaks * rng.uniform(0.3, 2, (90, 1)))[None].astype(np.float32))
    bins[1][0, 7] -= 3  # nothing positive on one axis
    config = dict(type="SimCCLabel", input_size=SIZE, sigma=(2.5, 3.1), use_dark=use_dark)
    assert_decodes_alike(config, *bins)


@pytest.mark.parametrize("values", [2, 4])
def test_coordinates_with_and_without_their_spread(values):
    outputs = np.random.default_rng(0).random((3, 5, values), np.float32)
    assert_decodes_alike(dict(type="RegressionLabel", input_size=SIZE), outputs)
