"""Loading a checkpoint as data under torch before 2.6.

Its own ``weights_only`` will not do there. It refuses MMEngine's log history, with no way to allow
it, and it still runs the code in a tar or a TorchScript archive.
"""

from __future__ import annotations

import codecs
import io
import os
import pickle
from collections import Counter, OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from torch import serialization

from mmdvln.host import checkpoint_types

_REBUILDERS = ("_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter")
_ALLOWED: dict[str, Any] = {
    **checkpoint_types(),
    "_codecs.encode": codecs.encode,  # How bytes are pickled.
    "builtins.set": set,
    "__builtin__.set": set,
    "collections.Counter": Counter,
    "collections.OrderedDict": OrderedDict,
    "torch.Size": torch.Size,
    **{f"torch._utils.{name}": getattr(torch._utils, name) for name in _REBUILDERS},
}


class _DataUnpickler(pickle._Unpickler):
    """Builds on the unpickler written in Python, because only there can one opcode be checked."""

    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return _ALLOWED[f"{module}.{name}"]

    def _set_state(self) -> None:
        """Left unchecked, BUILD sets any attribute of the allowed functions and classes too."""
        target = self.stack[-2]
        if not isinstance(target, OrderedDict | HistoryBuffer | np.ndarray | np.dtype):
            raise pickle.UnpicklingError(f"the state of a {type(target).__name__} cannot be set")
        super().load_build()  # type: ignore[misc]

    dispatch: ClassVar[Any] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: _set_state}


_DATA_PICKLE = SimpleNamespace(
    __name__=__name__,
    Unpickler=_DataUnpickler,
    load=lambda file, **options: _DataUnpickler(file, **options).load(),
)


def load_data(f: Any, map_location: Any = None, **ignored: Any) -> Any:
    """``torch.load`` for tensors, arrays, plain values and MMEngine's log history alone.

    Raises:
        pickle.UnpicklingError: The file holds anything else.
    """
    # From memory, since torch tries only a real file as a tar archive.
    content = io.BytesIO(Path(f).read_bytes() if isinstance(f, str | os.PathLike) else f.read())
    if serialization._is_zipfile(content):
        with serialization._open_zipfile_reader(content) as archive:
            if serialization._is_torchscript_zip(archive):
                raise pickle.UnpicklingError("a TorchScript archive is code")
        content.seek(0)
    return serialization.load(content, map_location, _DATA_PICKLE, weights_only=False)
