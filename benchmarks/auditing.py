"""Plant faults in 2% of a real set, and count what `mmdvln inspect` finds and falsely reports."""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.samples import SETS
from benchmarks.setting import label, options, percent, positive, start, table
from mmdvln.labels import LabelledFace, read_faces, write_pts
from mmdvln.labels.sets import open_sets, spread
from mmdvln.media import read_image
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.audit import findings, inspect_sets

KINDS = (findings.SWAPPED, findings.REVERSED, findings.EXIF, findings.LEAK)


def plant(faces: Sequence[LabelledFace], root: Path, share: float, seed: int) -> dict[str, str]:
    """Write a renamed copy of a set, with faults. Returns each faulty image's stem and kind."""
    rng = np.random.default_rng(seed)
    groups = sorted({face.group for face in faces})
    tested = set(groups[::5])
    training = [index for index, face in enumerate(faces) if face.group not in tested]
    chosen = rng.choice(training, round(share * len(faces)), replace=False)
    faults = {index: KINDS[(turn + seed) % len(KINDS)] for turn, index in enumerate(chosen)}
    for index, face in enumerate(faces):
        kind, image, (points, visible) = faults.get(index), read_image(face.image), face.labels
        order, exif = np.arange(len(points)), Image.Exif()
        if kind == findings.SWAPPED:
            order = np.array(face.markup.flip)
        elif kind == findings.REVERSED:
            order = order[::-1]
        elif kind == findings.EXIF:  # Stored on its side, and labelled so.
            points = np.column_stack([points[:, 1], image.shape[1] - 1 - points[:, 0]])
            image, exif[0x0112] = np.rot90(image), 6
        elif kind == findings.LEAK:  # A smaller copy, compressed again, under another name.
            small = cv2.resize(image, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
            copy = root / "test" / f"copy{index}.jpg"
            write_pts(copy.with_suffix(".pts"), (points + 0.5) * 0.8 - 0.5, visible)
            Image.fromarray(small[..., ::-1]).save(copy, quality=70)
        path = root / ("test" if face.group in tested else "train") / f"face{index}.jpg"
        write_pts(path.with_suffix(".pts"), points[order], visible[order])
        Image.fromarray(image[..., ::-1]).save(path, quality=95, exif=exif)
    return {f"face{index}": kind for index, kind in faults.items()}


def rows(args: argparse.Namespace) -> Iterator[list[object]]:
    for model in args.models:
        for name in args.markups:
            faces = read_faces(args.data / SETS[name][0], args.split)
            faces = spread(faces, args.limit or len(faces))
            for markup in (name, None):
                planted, found = Counter[str](), Counter[str]()
                others = Counter[bool]()
                for seed in range(args.rounds):
                    with tempfile.TemporaryDirectory() as folder:
                        faults = plant(faces, Path(folder), 0.02, seed)
                        reported = inspect_sets(open_sets([Path(folder)], markup), Probe(model))[1]
                    named = {(one.face.image.stem, one.kind) for one in reported}
                    planted.update(faults.values())
                    found.update(kind for _, kind in named & faults.items())
                    others.update(k == findings.LEAK for stem, k in named if stem not in faults)
                clean = args.rounds * len(faces) - planted.total()
                yield [
                    *(label(model), SETS[name][1], "known" if markup else "unknown"),
                    *(f"{found[kind]} of {planted[kind]}" for kind in KINDS),
                    percent(found.total() / planted.total(), 0),
                    *(percent(others[copy] / clean) for copy in (False, True)),
                ]


def run(args: argparse.Namespace) -> None:
    header = ["Model", "Set", "Markup", *KINDS, "Found", "False alarms"]
    header.append("Copies not planted")  # Real sets hold some, so look before counting them false.
    table("Planted faults that are found and named rightly", header, rows(args))


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--markups", nargs="+", choices=SETS, default=["ibug68"], help="their sets")
    parser.add_argument("--rounds", type=positive, default=5, help="plantings of each set")
    parser.set_defaults(models=["accurate"])
    start(parser, run)
