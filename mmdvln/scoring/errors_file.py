"""The JSON file that holds a run's error on every face."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln.files.reading import check_version, read_text
from mmdvln.files.writing import write_whole

FORMAT = "mmdvln-errors"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class DatasetErrors:
    """One dataset's faces, in the order of its loader.

    Attributes:
        markup: The markup's name.
        images: Each face's image.
        subsets: Each face's subset, or ``""``.
        errors: ``(N,)`` for each measure, such as ``inter_pupil``. NaN where it does not apply.
    """

    markup: str
    images: list[str]
    subsets: list[str]
    errors: dict[str, np.ndarray]


def write_errors(
    path: str | Path, datasets: Mapping[str, DatasetErrors], metrics: Mapping[str, float]
) -> None:
    """Write a run's per-face errors beside its summary, as strict JSON."""
    data = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "metrics": {key: _number(value) for key, value in metrics.items()},
        "datasets": {
            name: {
                "markup": dataset.markup,
                "images": dataset.images,
                "subsets": dataset.subsets,
                "errors": {k: list(map(_number, v.tolist())) for k, v in dataset.errors.items()},
            }
            for name, dataset in datasets.items()
        },
    }
    write_whole(path, json.dumps(data, allow_nan=False).encode() + b"\n")


def read_errors(path: str | Path) -> dict[str, DatasetErrors]:
    """Read a ``LandmarkMetric``'s ``out_file`` from ``path``, as each dataset's errors by name."""
    try:
        data = json.loads(read_text(Path(path)))
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError("not a file of errors; LandmarkMetric writes one to its out_file")
        check_version(data["format_version"], FORMAT_VERSION)
        return {name: _dataset(name, fields) for name, fields in data["datasets"].items()}
    except KeyError as error:
        raise ValueError(f"{path}: the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error


def _number(value: float) -> float | str | None:
    """JSON has neither NaN nor infinity. NumPy reads both of these stand-ins back."""
    if math.isnan(value):
        return None
    return "inf" if math.isinf(value) else round(value, 8)


def _dataset(name: str, fields: Mapping[str, Any]) -> DatasetErrors:
    images, subsets = list(fields["images"]), list(fields["subsets"])
    errors = {key: np.array(values, dtype=np.float64) for key, values in fields["errors"].items()}
    if len(subsets) != len(images) or any(v.shape != (len(images),) for v in errors.values()):
        raise ValueError(
            f"{name} needs a subset and one of each error for its {len(images)} images"
        )
    return DatasetErrors(fields["markup"], images, subsets, errors)
