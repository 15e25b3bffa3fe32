"""Cumulative error curves of several runs in one plot."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmdvln.files.writing import write_whole
from mmdvln.scoring.errors_file import DatasetErrors
from mmdvln.scoring.measures import auc, ced, mean_error
from mmdvln.scoring.records import parts_of

Run = Mapping[str, DatasetErrors]
"""What :func:`read_errors` returns."""

_COLUMNS = 3


def plot_ced(
    runs: Mapping[str, Run],
    path: str | Path,
    datasets: Sequence[str] | None = None,
    measure: str = "box_diagonal",
    limit: float | None = None,
) -> Figure:
    """Write a plot with a panel for each dataset and a curve for each run.

    Under ``box_diagonal`` the mean shape is drawn too, dashed.

    Args:
        runs: By their names in the legend.
        path: The picture's file: ``.png``, ``.pdf``, ``.svg`` and so on.
        datasets: Such as ``300w`` or ``300w/common``. By default, all that have the measure.
        measure: One of the per-face errors, such as ``inter_pupil``.
        limit: The largest error shown, and the AUC's threshold. By default 0.05 for
            ``box_diagonal`` and 0.1 for the others.
    """
    if limit is None:
        limit = 0.05 if measure.endswith("box_diagonal") else 0.1
    if not 0 < limit < math.inf:
        raise ValueError(f"limit must be above 0, not {limit}")
    curves = _curves(runs, measure)
    if not curves:
        held = {key for run in runs.values() for dataset in run.values() for key in dataset.errors}
        valid = [key for key in sorted(held) if _curves(runs, key)]
        raise ValueError(f"No run has {measure} errors. They have: {', '.join(valid) or 'none'}")
    panels = datasets or [key for key in curves if any(key in run for run in runs.values())]
    if unknown := [key for key in panels if key not in curves]:
        raise ValueError(f"No run has {measure} for {unknown}. Choose from {', '.join(curves)}.")
    baselines = _curves(runs, f"mean_shape_{measure}")

    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    figure = Figure(
        figsize=(5 * columns, (4.2 + 0.25 * len(runs)) * rows), dpi=120, layout="constrained"
    )
    steps = np.linspace(0, limit, 501)
    for index, key in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        lines = [(name, e, f"C{list(runs).index(name)}-") for name, e in curves[key].items()]
        if key in baselines:
            lines.append(("mean shape", next(iter(baselines[key].values())), "k--"))
        for name, errors, style in lines:
            lost = np.isinf(errors)
            label = f"{name}: mean {mean_error(errors[~lost]):.2%}, AUC {auc(errors, limit):.3f}"
            label += f", {lost.sum()} missed" if lost.any() else ""
            axes.plot(steps, ced(errors, steps), style, label=_literal(label))
        axes.set(title=_literal(key), xlim=(0, limit), ylim=(0, 1), ylabel="Share of faces")
        axes.set_xlabel(f"Error ({measure.replace('_', ' ')})")
        axes.grid(alpha=0.3)
        # Named afterwards, since Matplotlib would hide a label that starts with an underscore.
        blanks = [" "] * len(axes.lines)
        legend = axes.legend(axes.lines, blanks, loc="upper center", bbox_to_anchor=(0.5, -0.16))
        for text, line in zip(legend.texts, axes.lines, strict=True):
            text.set_text(line.get_label())
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower())
    write_whole(path, picture.getvalue())
    return figure


def _literal(text: str) -> str:
    """Matplotlib would typeset what lies between two dollar signs."""
    return text.replace("$", r"\$")


def _curves(runs: Mapping[str, Run], measure: str) -> dict[str, dict[str, np.ndarray]]:
    """For each dataset and subset, the errors of the runs that have any."""
    curves: dict[str, dict[str, np.ndarray]] = {}
    for run_name, run in runs.items():
        for name, dataset in run.items():
            errors = dataset.errors.get(measure)
            for key, mask in parts_of(name, dataset.subsets):
                if errors is not None and not np.isnan(errors[mask]).all():
                    curves.setdefault(key, {})[run_name] = errors[mask]
    return curves
