"""The numbers that ``fit_pose_shape.py`` and ``fit_pose.py`` in ``tools`` fit to training faces."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from mmdvln.files.reading import check_version
from mmdvln.files.writing import write_whole

FORMAT_VERSION = 1
PATH = Path(__file__).with_name("fitted.json")


@cache
def fitted(key: str) -> np.ndarray:
    """One read-only array of the file, or a ``KeyError``."""
    values = json.loads(PATH.read_text(encoding="utf-8"))
    check_version(values["format_version"], FORMAT_VERSION, PATH)
    array = np.array(values[key])
    array.setflags(write=False)
    return array


def store(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """Write the file again at ``path``, with these arrays in place of those of their names."""
    values = json.loads(PATH.read_text(encoding="utf-8"))
    values |= {key: (array.round(4) + 0.0).tolist() for key, array in arrays.items()}
    lines = [f'"{key}": {json.dumps(one, separators=(",", ":"))}' for key, one in values.items()]
    write_whole(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
