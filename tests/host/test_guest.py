"""The plugin changes nothing in its host, and nothing happens before it is imported."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from mmcv.ops import DeformConv2d
from mmengine.config import Config
from mmengine.runner import Runner
from mmengine.utils.dl_utils import mmcv_full_available
from mmpose.apis.inferencers.base_mmpose_inferencer import BaseMMPoseInferencer
from mmpose.models import TopdownPoseEstimator


def replaced(owner):
    """The names of the class's methods and properties whose code is in one of our files."""
    for name, member in vars(owner).items():
        function = getattr(member, "__func__", getattr(member, "fget", member))
        code = getattr(function, "__code__", None)
        if code and Path(code.co_filename).parent.is_relative_to(
            Path(__file__).parents[2] / "mmdvln"
        ):
            yield name


def test_nothing_of_the_hosts_is_replaced_but_how_a_base_config_is_found():
    assert list(replaced(Config)) == ["_get_cfg_path"]
    for owner in (Runner, TopdownPoseEstimator, BaseMMPoseInferencer):
        assert list(replaced(owner)) == []


def test_mmcv_lite_is_not_taken_for_the_full_mmcv():
    import mmcv
    import torch

    compiled = bool(list(Path(mmcv.__file__).parent.glob("_ext.*")))
    assert mmcv_full_available() == compiled
    if not compiled:
        with pytest.raises(RuntimeError, match="not in mmcv-lite"):
            DeformConv2d(1, 1, 1)(torch.zeros(1, 1, 2, 2), torch.zeros(1, 2, 2, 2))


@pytest.mark.slow
def test_none_of_our_code_runs_as_python_starts():
    script = "import sys; print([m for m in sys.modules if 'mmdvln' in m and 'editable' not in m])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert not Path(sysconfig.get_path("purelib"), "mmdvln.pth").exists()
