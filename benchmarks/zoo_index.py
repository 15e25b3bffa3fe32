"""The zoo's figures: ``model-index.yml``, and the tables that its README makes of that."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from mmdvln.files.writing import write_whole

ROOT = Path(__file__).parents[1]
INDEX, README = ROOT / "model-index.yml", ROOT / "configs" / "dvln" / "README.md"
WITH_WEIGHTS = ("da_300w_sfl", "da_300w_sfl_resnet18", "da_merl_profile_left", "cd_merl_profile")

METRICS = {
    "300W": {
        "NME common (inter-pupil)": "300w/common/inter_pupil",
        "NME challenge (inter-pupil)": "300w/challenging/inter_pupil",
        "NME full (inter-pupil)": "300w/inter_pupil",
        "NME full (inter-ocular)": "300w/inter_ocular",
    },
    "MERL-RAV": {
        "NME profiles (box diagonal)": "merl_aflw/box_diagonal",
        "NME exact labels (box diagonal)": "merl_rav/box_diagonal",
    },
}
"""For each test set, the index's name for a figure and ``tools/test.py``'s."""

EXACT_LABELS = {"test_dataloader.dataset.datasets.0.data_root": "data/merl_rav"}
"""Scores a profile config on the smaller copy of MERL-RAV, whose labels were moved exactly."""

_TABLE = re.compile(r"^<!-- zoo ([\w-]+) -->\n(?:.+\n)*", re.MULTILINE)


def models() -> list[dict[str, Any]]:
    """The index's entries."""
    return yaml.safe_load(INDEX.read_text(encoding="utf-8"))["Models"]


def results(figures: Mapping[str, float]) -> list[dict[str, Any]]:
    """A test's figures as the index holds them, in percent."""
    return [
        {
            "Dataset": dataset,
            "Task": "Face 2D Keypoint",
            "Metrics": {name: round(100 * figures[key], 2) for name, key in keys.items()},
        }
        for dataset, keys in METRICS.items()
        if set(keys.values()) <= set(figures)
    ]


def add(model: Mapping[str, Any]) -> None:
    """Put an entry in the index, in place of any of its name, and in the README."""
    index = yaml.safe_load(INDEX.read_text(encoding="utf-8"))
    by_name = {entry["Name"]: entry for entry in (*index["Models"], model)}
    index["Models"] = [by_name[name] for name in sorted(by_name)]
    write_whole(INDEX, yaml.safe_dump(index, sort_keys=False, width=120).encode())
    write_whole(README, with_tables(README.read_text(encoding="utf-8")).encode())


def with_tables(page: str) -> str:
    """The page with a table after each ``<!-- zoo DATASET -->``."""
    return _TABLE.sub(lambda found: f"<!-- zoo {found[1]} -->\n{_table(found[1])}", page)


def _table(dataset: str) -> str:
    errors = [name.removeprefix("NME ") for name in METRICS[dataset]]
    head = ["Config", "Input", "Parameters", "GFLOPs", *(name.capitalize() for name in errors)]
    head += ["CPU time", "Training", "Checkpoint", "Log"]
    rows = [head, ["---"] * len(head)]
    for model in models():
        rows += [_row(model, one) for one in model["Results"] if one["Dataset"] == dataset]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _row(model: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    about = model["Metadata"]
    return [
        f"[{model['Name']}]({Path(model['Config']).name})",
        "x".join(map(str, about["Input Size"])),
        f"{about['Parameters'] / 1e6:.1f} M",
        f"{about['FLOPs'] / 1e9:.2f}",
        *(f"{error:.2f}" for error in result["Metrics"].values()),
        f"{about['CPU time (ms)']:.1f} ms, {about['CPU time over fast']:.1f} × `fast`",
        f"{about['Training Time (min)']} min",
        f"[ckpt](../../{model['Weights']})" if "Weights" in model else "",
        f"[log](../../{model['Training Log']})",
    ]
