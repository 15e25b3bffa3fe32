"""Fuzz one of our parsers with Atheris. Anything but a ValueError or an OSError is a fault.

    pip install atheris
    python tools/fuzz.py csv -max_total_time=600 -rss_limit_mb=1024 -timeout=10

Options after the parser's name are libFuzzer's. The corpus starts from tests/stored.
"""

from __future__ import annotations

import random
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris
import onnx

with atheris.instrument_imports(include=["mmdvln"]):
    from mmdvln.labels import read_faces, read_pts
    from mmdvln.markups import get_markup
    from mmdvln.runtime.metadata import ModelInfo
    from mmdvln.runtime.query import Query
    from mmdvln.scoring.errors_file import read_errors
    from mmdvln.scoring.matching import read_predictions

STORED = Path(__file__).parents[1] / "tests/stored/v1"

_VALUES = [
    re.compile(pattern)
    for pattern in (rb"[\w.+-]+", rb'"[^"]*"', rb"\[[^][]*]|{[^{}]*}|<[^<>]*/>|null", rb"[^\n]*\n")
]
_AWKWARD = [
    *b'0 -1 2 1.5 1e308 -1e999 NaN Infinity null true [] {} [[]] [null] [1,2] {"a":1} ""'.split(),
    *(b"", b"9" * 400, b"a" * 300, b'"a"', b'"\\ud800"', b'"\\u0000"', b'"/"', b'"../.."'),
    *(text.encode() for text in ("\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT ONE}", '"1,5"')),
]
_YOLO_YAML = "train: train/images\nkpt_shape: [3, 3]\nflip_idx: [1, 0, 2]\nnames: {0: face}\n"


def _set_in(layout: str) -> Callable[[Path, Path], object]:
    return lambda file, root: read_faces(root, "all", layout=layout, problems=[])


def _label_file(file: Path, root: Path) -> object:
    return read_faces(file, "all", problems=[])


def _metadata(file: Path, root: Path) -> object:
    info = ModelInfo.from_json(file.read_text(encoding="utf-8"))
    return Query(info), info.to_json()


def _markup(file: Path, root: Path) -> object:
    markup = get_markup(file)
    return markup.dataset_info(), markup.from_dict(markup.to_dict())


# Each parser's file name, its reader, and its first input: stored samples, or the content itself.
PARSERS: dict[str, tuple[str, Callable[[Path, Path], object], str]] = {
    "pts": ("a.pts", lambda file, _: read_pts(file), "**/*.pts"),
    "csv": ("a.csv", _label_file, "*.csv"),
    "coco": ("a.json", _label_file, "*coco.json"),
    "xml": ("a.xml", _label_file, "*.xml"),
    "labelme": ("a.json", _set_in("labelme"), "labelme/a.json"),
    "studio": ("a.json", _label_file, "*studio.json"),
    "celeba": ("celeba.txt", _label_file, "1\nlefteye_x lefteye_y righteye_x\na.png" + " 15" * 10),
    "jsonl": ("a.jsonl", lambda file, _: read_predictions(file, 5), "*.jsonl"),
    "markup": ("a.json", _markup, "**/markup.json"),
    "metadata": ("a.json", _metadata, "*.onnx"),
    "errors": ("a.json", lambda file, _: read_errors(file), "errors.json"),
    "wflw": ("list_98pt_train.txt", _set_in("wflw"), "1.5 " * 196 + "1 " * 10 + "../a.png\n"),
    "mtfl": ("training.txt", _set_in("mtfl"), "a.png " + "1.5 " * 10 + "1 2 2 3\n"),
    "helen": ("annotation/1.txt", _set_in("helen194"), "a\n" + "1.5 , 2\n" * 194),
    "lapa": ("train/landmarks/a.txt", _set_in("lapa"), "106\n" + "1.5 2\n" * 106),
    "retinaface": ("label.txt", _label_file, "# a.png\n1 2 30 40" + " 15.5 20 0.0" * 5 + " 0.9\n"),
    "yolo": ("a.txt", _set_in("yolo"), "0 0.5 0.5 0.2 0.2" + " 0.4 0.6 2" * 3 + "\n"),
    "yolo_yaml": ("data.yaml", _set_in("yolo"), _YOLO_YAML),
    "facesynthetics": ("a_ldmks.txt", _set_in("facesynthetics"), "1.5 2\n" * 70),
    "cfp": ("Fiducials/001/profile/a.txt", _set_in("cfp"), "1.5,2\n" * 30),
}


def _seeds(source: str) -> list[bytes]:
    if "\n" in source:
        return [source.encode()]
    if source.endswith(".onnx"):
        return [onnx.load(path).metadata_props[0].value.encode() for path in STORED.glob(source)]
    return [path.read_bytes() for path in STORED.glob(source)]


def _mutate(content: bytes, most: int, seed: int) -> bytes:
    """Changed bytes seldom leave JSON or XML well-formed, so mostly swap whole values."""
    rng = random.Random(seed)
    values = list(rng.choice(_VALUES).finditer(content))
    if not values or rng.random() < 0.25:
        return atheris.Mutate(content, most)
    start, stop = rng.choice(values).span()
    other = rng.choice(_AWKWARD) if rng.random() < 0.7 else rng.choice(values)[0]
    return (content[:start] + other + content[stop:])[:most]


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}\nThe parsers are {', '.join(PARSERS)}.")
    name, read, source = PARSERS[sys.argv.pop(1)]
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder:
        root, corpus = Path(folder, "set"), Path(folder, "corpus")
        images = ("a.png", "train/images/a.png", "Images/001/profile/a.png", "WFLW_images/a.png")
        for path in (*(root / file for file in (name, *images)), corpus / "empty"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        shutil.copy(STORED / "pts/a.png", root)  # YOLO's fractions need its size.
        for index, content in enumerate(_seeds(source)):
            (corpus / str(index)).write_bytes(content)

        def try_one(content: bytes) -> None:
            (root / name).write_bytes(content)
            with suppress(ValueError, OSError):
                read(root / name, root)

        atheris.Setup([*sys.argv, str(corpus)], try_one, custom_mutator=_mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
