"""Depth, quality and optional markups, in weights that have them and in older ones."""

import numpy as np
import pytest

from mmdvln import Landmarker
from mmdvln.deploy.export import export
from tests.deploy.models import MARKUPS, arbiter, photo, untrained


@pytest.mark.parametrize("one_pass", [False, True])
def test_an_arbiter_exports_depth_and_quality(one_pass, tmp_path):
    config = arbiter(tmp_path, "tiny", "spatial", False, test_cfg=dict(flip_test=True))
    config.model.head.update(depth=["lapa106"], quality=True)
    export(config, untrained(config), tmp_path / "a.onnx", one_pass=one_pass)  # checks parity
    find = Landmarker(tmp_path / "a.onnx")
    assert find.info.outputs == ["points", "scores", "mirror", "depth", "quality"]
    assert (
        np.ptp(find(*photo(), "lapa106")[0].depth) > 0
        and find(*photo(), "menpo39")[0].depth is None
    )


def test_weights_from_before_a_head_had_extras_export_without_them(tmp_path):
    config = arbiter(tmp_path)
    older = untrained(config)
    config.model.head.update(depth=["lapa106"], quality=True)
    assert export(config, older, tmp_path / "a.onnx").info.outputs == ["points", "scores", "mirror"]


def test_one_config_opens_weights_with_and_without_an_optional_markup(tmp_path):
    config = arbiter(tmp_path)
    older = untrained(config)
    head = dict(depth=["mesh478"], optional=["mesh478"], quality=True)
    config.model.head.update(head, markups=[*MARKUPS, "mesh478"])
    info = export(config, older, tmp_path / "a.onnx", weights_out=tmp_path / "a.safetensors").info
    assert [markup.name for markup in info.markups] == MARKUPS
    # Saved again, the layers that were never trained must not pass for trained ones.
    again = export(config, tmp_path / "a.safetensors", tmp_path / "b.onnx").info
    assert info.outputs == again.outputs == ["points", "scores", "mirror"]

    newer = untrained(config)
    assert export(config, newer, tmp_path / "c.onnx").info.depth == ("mesh478",)
    config.model.head.markups = MARKUPS
    info = export(config, newer, tmp_path / "d.onnx").info
    assert info.quality and not info.depth
