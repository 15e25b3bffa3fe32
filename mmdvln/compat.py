"""Workarounds for the host. Importing this module applies them, so it comes before MMPose."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn
from unittest import mock


class _MissingOps(ModuleType):
    """Stands in for mmcv's compiled extension; every op in it raises when it is called."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: Any, **kwargs: Any) -> NoReturn:
            raise RuntimeError(
                f"The compiled op {name!r} is not in mmcv-lite. mmdvln needs none; "
                "to use this one, replace mmcv-lite with the full mmcv."
            )

        return missing


def _stand_in_for_mmcv_ops() -> None:
    """MMPose 1.3 imports ``mmcv.ops`` with its models, and mmcv-lite 2.1 has no ``mmcv._ext``."""
    name = "mmcv._ext"
    if name not in sys.modules and importlib.util.find_spec(name) is None:
        module = _MissingOps(name)
        module.__spec__ = importlib.machinery.ModuleSpec(name, loader=None)
        sys.modules[name] = module


def _let_mmdet_take_mmcv_2_2() -> None:
    """MMDetection 3.3 refuses mmcv 2.2.0, conda-forge's full build, as MMPose imports it.

    We use nothing of MMDetection's, and MMPose itself accepts that version.
    """
    import mmcv

    if mmcv.__version__ == "2.2.0" and importlib.util.find_spec("mmdet"):
        with mock.patch.object(mmcv, "__version__", "2.1.0"):
            import mmdet  # noqa: F401


def _inherit_from_our_configs() -> None:
    """MMEngine 0.10 takes ``_base_ = "package::file.py"`` for OpenMMLab's packages alone."""
    from mmengine.config import Config

    from mmdvln.configs import FOLDER

    locate = Config._get_cfg_path

    def locate_ours(base: str, filename: str) -> tuple[str, str | None]:
        package, _, path = base.partition("::")
        return (str(FOLDER / path), None) if package == "mmdvln" else locate(base, filename)

    Config._get_cfg_path = staticmethod(locate_ours)


# MMEngine 0.10 imports pkg_resources. The setuptools that we pin has it, and warns in every run.
warnings.filterwarnings("ignore", "pkg_resources is deprecated", UserWarning)
_stand_in_for_mmcv_ops()
_let_mmdet_take_mmcv_2_2()
_inherit_from_our_configs()
