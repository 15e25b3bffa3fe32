"""Relabel HELEN between its 68 and 194 points, with the labels and from the image alone."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.setting import label, options, percent, start, table
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from mmdvln.scoring.measures import face_errors
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.adapt.relabelling import relabel


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    ibug = {face.image.resolve(): face for face in read_faces(args.data / "300w", args.split)}
    helen = [f for f in read_faces(args.data / "helen194", args.split) if f.image.resolve() in ibug]
    helen = helen[: args.limit]
    both = helen, [ibug[face.image.resolve()] for face in helen]
    for model in args.models:
        probe = Probe(model)
        for source, wanted in (both, both[::-1]):
            target, truth = wanted[0].markup, [face.points for face in wanted]
            unnamed = [replace(f, markup=Markup("unknown", len(f.points))) for f in source]
            alone, helped, learned = (
                face_errors(
                    np.array([face.points for face in relabel(faces, target.name, probe, use)]),
                    *(np.array(truth), target, "inter_ocular"),
                )
                for faces, use in ((source, False), (source, True), (unnamed, True))
            )
            yield [
                *(label(model), f"`{source[0].markup.name}` to `{target.name}`", len(truth)),
                *(percent(errors.mean()) for errors in (alone, helped, learned)),
                percent(float(np.mean(helped < alone)), 0),
            ]


def run(args: argparse.Namespace) -> None:
    header = ["Model", "", "Faces", "Image alone", "With the labels", "In an unknown markup"]
    table("Inter-ocular error", [*header, "Faces that the labels help"], rows(args))


if __name__ == "__main__":
    parser = options(__doc__)
    parser.set_defaults(models=["accurate"])
    start(parser, run)
