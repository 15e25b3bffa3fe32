"""What ``mmdvln init`` writes: a chart of each flip map, and a config that fine-tunes."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.labels.sets import LabelledSet
from mmdvln.labels.splits import in_validation
from mmdvln.media import read_image
from mmdvln.runtime.drawing import draw_markup
from mmdvln.runtime.model import DEFAULT_MODEL
from mmdvln.workflows.adapt.describing import Description

_VAL_FRACTION = 0.1
_CHART = 1000
_MOST_SHOWN = 500  # points. More numbers than this hide each other.


class Plan(NamedTuple):
    """A set, the name and file of its markup, and the fit from its boxes to the faces'."""

    labelled: LabelledSet
    name: str
    markup_file: Path
    fit: Sequence[float]


def draw_flip(description: Description) -> np.ndarray:
    """A face with its twins joined, beside its mirror image as the flip map would number it."""
    markup, face = description
    image = read_image(face.image)
    shown = _thinned(face.points, markup.flip)
    chart = draw_markup(markup, shown, image, _CHART)
    if markup.flip is None:
        return chart
    matrix = geometry.crop_matrix(geometry.tight_box(shown), _CHART, 1.2)
    points, joined = geometry.transform(shown, geometry.invert(matrix)), chart.copy()
    for index, twin in enumerate(markup.flip):
        if index < twin and np.isfinite(points[[index, twin]]).all():
            start, end = points[[index, twin]].round().astype(int).tolist()
            cv2.line(joined, start, end, (0, 255, 255), 1, cv2.LINE_AA)
    mirrored = geometry.mirror_points(shown, image.shape[1], markup.flip)
    other = draw_markup(markup, mirrored, cv2.flip(image, 1), _CHART)
    return np.hstack([cv2.addWeighted(chart, 0.4, joined, 0.6, 0), other])


def _thinned(points: np.ndarray, flip: Sequence[int] | None) -> np.ndarray:
    """The points, or of a dense markup a sample and its twins, with NaN for the rest."""
    placed = np.flatnonzero(np.isfinite(points[:, 0]))
    if len(placed) <= _MOST_SHOWN:
        return points
    sample = np.random.default_rng(0).choice(placed, _MOST_SHOWN // 5, replace=False)
    kept = np.isin(np.arange(len(points)), [sample, np.take(flip, sample) if flip else sample])
    return np.where(kept[:, None], points, np.nan)


def config_text(
    plans: Sequence[Plan],
    path: Path,
    images: Path | None = None,
    skip_broken: bool = False,
    model: str = DEFAULT_MODEL,
) -> str:
    """A config at ``path``. It names files from its own folder, so the two can move together.

    It fine-tunes ``fast`` if the ``model`` is that or ``accurate``, and otherwise ``open``.
    """
    for_research = model in ("fast", "accurate")
    start, base = ("fast", "finetune") if for_research else ("open", "finetune_open")

    def near(file: Path) -> str:
        relative = Path(os.path.relpath(file.resolve(), path.parent.resolve())).as_posix()
        # MMEngine fills in whatever is in double braces.
        return '"{{fileDirname}}/' + _literal(relative)[1:].replace("{", r"\x7b")

    fits = {plan.name: list(plan.fit) for plan in plans if _needs_fit(plan.fit)}
    files = {plan.name: near(plan.markup_file) for plan in plans}
    lines = [f"# Fine-tunes the shipped `{start}` model.", f'_base_ = "mmdvln::dvln/{base}.py"', ""]
    lines.append("sets = [")
    shares = suggest_shares([len(plan.labelled.learnable) for plan in plans])
    for (labelled, name, _, _), share in zip(plans, shares, strict=True):
        options = {"name": _literal(labelled.name), "data_root": near(labelled.root)}
        options |= {"markup": files[name], **({"images": near(images)} if images else {})}
        options |= {key: str(value) for key, value in _split_options(labelled).items()}
        options |= {"box_fit": str(fits[name])} if name in fits else {}
        options |= {"skip_broken": "True"} if skip_broken else {}
        options["share"] = str(share)
        lines += [
            "    dict(",
            *(f"        {key}={value}," for key, value in options.items()),
            "    ),",
        ]
    tested = [
        f"sets[{index}]"
        if any(face.split == "test" for face in plan.labelled.faces)
        else f'dict(sets[{index}], split="val")'
        for index, plan in enumerate(plans)
    ]
    lines += [
        "]",
        f"model = dict(head=dict(markups=[{', '.join(files.values())}]))",
        f"model_card = dict(name={_literal(path.stem)})",
        "train_dataloader = val_dataloader = dict(dataset=dict(datasets=sets))",
        f"test_dataloader = dict(dataset=dict(datasets=[{', '.join(tested)}]))",
    ]
    return "\n".join(lines) + "\n"


def suggest_shares(sizes: Sequence[int]) -> list[int]:
    """Shares by the square root of each set's size: between equal shares and equal passes."""
    return [min(round(math.sqrt(size / min(sizes))), 16) for size in sizes]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _needs_fit(fit: Sequence[float]) -> bool:
    """Whether the labels' box is too unlike a face's for the network to grow used to it."""
    return not 0.7 < fit[2] < 1.3 or math.hypot(fit[0], fit[1]) > 0.25


def _split_options(labelled: LabelledSet) -> Mapping[str, float]:
    """A validation cut that leaves faces on both sides, however small the set is."""
    tested = {face.group for face in labelled.faces if face.split == "test"}
    groups = {face.group for face in labelled.faces if face.split == "train"} - tested
    if groups and any(face.split == "val" for face in labelled.faces):
        return {}
    if len(groups) < 2:
        raise ValueError(
            f"{labelled.root} has {len(groups)} photo(s) outside its test faces: too few"
        )
    least = max(round(_VAL_FRACTION * len(groups) * 0.75), 1)
    for seed in count():
        if (
            least
            <= sum(in_validation(group, _VAL_FRACTION, seed) for group in groups)
            < len(groups)
        ):
            break
    return {"val_fraction": _VAL_FRACTION, **({"seed": seed} if seed else {})}
