"""All that we must do to MMPose and MMEngine, and why. Importing the plugin applies it."""

from __future__ import annotations

import importlib.util
import pickle
import sys
import warnings
from types import ModuleType
from typing import Any


def _import_mmcv_ops_without_their_extension() -> None:
    """``mmpose.models`` imports mmcv's compiled ops, and no full mmcv fits a current torch.

    Under mmcv-lite, ops that raise when they are called stand in for them. The stand-in is there
    for this one import, so ``mmcv_full_available()`` goes on saying no.
    """
    if "mmcv.ops" in sys.modules or importlib.util.find_spec("mmcv._ext"):
        return

    def missing_op(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*args: Any, **kwargs: Any) -> None:
            raise RuntimeError(
                f"The compiled op {name!r} is not in mmcv-lite. mmdvln needs none; "
                "to use this one, replace mmcv-lite with the full mmcv."
            )

        return refuse

    stand_in = sys.modules["mmcv._ext"] = ModuleType("mmcv._ext")
    vars(stand_in)["__getattr__"] = missing_op
    try:
        importlib.import_module("mmcv.ops")
    finally:
        del sys.modules["mmcv._ext"]


def _let_mmdet_take_mmcv_2_2() -> None:
    """MMDetection 3.3 refuses mmcv 2.2.0, conda-forge's full build, as MMPose imports it.

    We use nothing of MMDetection's, and MMPose itself accepts that version.
    """
    import mmcv

    if mmcv.__version__ == "2.2.0" and importlib.util.find_spec("mmdet"):
        mmcv.__version__ = "2.1.0"
        try:
            import mmdet  # noqa: F401
        finally:
            mmcv.__version__ = "2.2.0"


def _inherit_from_our_configs() -> None:
    """MMEngine 0.10 takes ``_base_ = "package::file.py"`` for OpenMMLab's packages alone."""
    from mmengine.config import Config

    from mmdvln.configs import FOLDER

    locate = Config._get_cfg_path

    def locate_ours(base: str, filename: str) -> tuple[str, str | None]:
        package, _, path = base.partition("::")
        return (str(FOLDER / path), None) if package == "mmdvln" else locate(base, filename)

    Config._get_cfg_path = staticmethod(locate_ours)


def checkpoint_types() -> dict[str, Any]:
    """What MMEngine pickles beside tensors, by name: its log history, and NumPy's arrays.

    None of these runs a file's own code.
    """
    import numpy as np
    from mmengine.logging import HistoryBuffer

    def statistic(owner: Any, name: str) -> Any:
        """Pickle names a method through ``getattr``, which would otherwise reach anything."""
        if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
            raise pickle.UnpicklingError(f"{name!r} is no statistic of a log")
        return getattr(owner, name)

    classes = {HistoryBuffer, np.ndarray, np.dtype, *(type(np.dtype(c)) for c in "?bhilqBHILQefd")}
    types: dict[str, Any] = {f"{one.__module__}.{one.__name__}": one for one in classes}
    for module in ("builtins", "__builtin__"):
        types |= {f"{module}.getattr": statistic, f"{module}.bytes": bytes}
    for module in ("numpy.core", "numpy._core"):  # NumPy 1's, and 2's
        types[f"{module}.multiarray._reconstruct"] = np.empty(0).__reduce__()[0]
        types[f"{module}.multiarray.scalar"] = np.float64().__reduce__()[0]
    return types


def _load_host_checkpoints_as_data() -> None:
    """From 2.6, torch refuses the host's own checkpoints until it is told what they hold."""
    import torch

    if torch.__version__ >= "2.6":
        allowed: list[Any] = [(one, name) for name, one in checkpoint_types().items()]
        torch.serialization.add_safe_globals(allowed)


# MMEngine 0.10 imports pkg_resources. The setuptools that we pin has it, and warns in every run.
warnings.filterwarnings("ignore", "pkg_resources is deprecated", UserWarning)
_import_mmcv_ops_without_their_extension()
_let_mmdet_take_mmcv_2_2()
_inherit_from_our_configs()
_load_host_checkpoints_as_data()
