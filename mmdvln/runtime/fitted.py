"""The numbers that ``tools/fit_pose_shape.py`` fits to the training labels."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

import numpy as np

FORMAT_VERSION = 1
PATH = Path(__file__).with_name("fitted.json")


@cache
def fitted(key: str) -> np.ndarray:
    """One read-only array of the file, or a ``KeyError``."""
    values = json.loads(PATH.read_text(encoding="utf-8"))
    if values.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{PATH}: not format version {FORMAT_VERSION}; reinstall mmdvln")
    array = np.array(values[key])
    array.setflags(write=False)
    return array
