"""Export a checkpoint to one ONNX file, calibrated and checked against PyTorch."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mmdvln.cli.options import add_config_arguments, read_config
from mmdvln.extras import require

if TYPE_CHECKING:
    from mmengine.config import Config

    from mmdvln.deploy.export import Report

_INT8_AIM = 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_config_arguments(parser, launcher=False)
    add = parser.add_argument
    add("checkpoint", nargs="?", help="a file, work folder or mmdvln://NAME (default: its own)")
    add("--out", type=Path, required=True, help="the .onnx file to write")
    add("--int8", action="store_true", help="quantize the trunk, from the training faces")
    add("--one-pass", action="store_true", help="leave a FlipArbiter's mirroring to the caller")
    add("--name", help="what the model is called (default: the config's model_card, or its name)")
    add("--licence", help="your terms for the weights; inherited ones stay (default: their own)")
    add("--weights-out", help="also save the calibrated weights to this .safetensors file")


def run(args: argparse.Namespace) -> int:
    """Export, and say what was measured."""
    require("train,deploy", "`mmdvln export`", "mmpose")
    require("deploy", "`mmdvln export`", "mmdeploy", "onnx")
    config = read_config(args)
    from mmdvln.deploy.export import export
    from mmdvln.deploy.plain import why_plain
    from mmdvln.engine.work_folder import own_checkpoint

    args.checkpoint = args.checkpoint or own_checkpoint(config)
    if limit := why_plain(config):
        return _run_plain(args, config, limit)
    report = export(
        config,
        args.checkpoint,
        args.out,
        int8=args.int8,
        one_pass=args.one_pass,
        name=args.name,
        licence=args.licence,
        weights_out=args.weights_out,
    )
    print(*_lines(report, args.int8), sep="\n")
    size = args.out.stat().st_size / 1e6
    print(f"Wrote {args.out} ({size:.2f} MB): {report.info.name}, licence {report.info.licence}")
    return 0


def _run_plain(args: argparse.Namespace, config: Config, limit: str) -> int:
    from mmdvln.deploy.export import export_plain

    for option in ("int8", "one_pass", "name", "licence", "weights_out"):
        if getattr(args, option):
            flag = "--" + option.replace("_", "-")
            raise ValueError(f"{args.config}: {flag} is for Landmarker's files, and {limit}")
    tensors = export_plain(config, args.checkpoint, args.out)
    print(f"Wrote {args.out}, which agrees with PyTorch: {', '.join(tensors)}")
    print(f"It is for your own code: {limit}")
    return 0


def _lines(report: Report, int8: bool) -> Iterator[str]:
    if report.missing:
        yield f"Validation data is missing: {', '.join(report.missing)}"
    for name, fit in report.calibrations.items():
        yield (
            f"{name}: scores calibrated on {fit.faces} faces (slope {fit.slope:.2f}, intercept "
            f"{fit.intercept:.2f}); {fit.near:.1%} of points are near, and the mean score went "
            f"from {fit.before:.3f} to {fit.after:.3f}"
        )
    info = report.info
    if info.codec:
        yield f"Scores are {info.codec}'s own, as in MMPose, and not chances"
    elif skipped := [m.name for m in report.info.markups if m.name not in report.calibrations]:
        yield f"No validation faces, so scores stay as in the checkpoint: {', '.join(skipped)}"
    inputs = "validation faces" if report.real_faces else "random images"
    yield f"float32 is within {report.distance:.2g} px of PyTorch on {inputs}"
    if report.ties:
        yield f"That leaves out {report.ties:.2%} of points, whose level peaks rounding can move"
    if names := ", ".join(info.not_faces):
        yield f"Not of faces, so predict needs --boxes or --whole-image: {names}"
    for name, (before, after) in report.errors.items():
        change = after / before - 1
        yield f"{name}: error {before:.5f} in float32, {after:.5f} in int8 ({change:+.2%})"
    if report.errors:
        cost = sum(after / before - 1 for before, after in report.errors.values())
        cost /= len(report.errors)
        advice = f"; that is over {_INT8_AIM:.0%}, so consider float32" if cost > _INT8_AIM else ""
        yield f"int8 changes the validation error by {cost:+.2%}, averaged over markups{advice}"
    elif int8:
        yield "No validation faces, so the cost of int8 is unknown"
