"""What `mmdvln predict` writes, without a model."""

from pathlib import Path
from typing import Any, NamedTuple

from mmdvln.labels import LabelledFace
from mmdvln.labels.output import Output, Picture
from mmdvln.labels.writing import open_labels


class Result(NamedTuple):
    file: str
    name: Path
    width: int
    height: int
    faces: Any
    frame: int | None = None
    time: float | None = None


def write_results(form, path, markup, results, overwrite=False):
    with open_labels(form, Output(path, markup, overwrite, predicting=True)) as write:
        for file, name, width, height, faces, frame, time in results:
            found = [LabelledFace.predicted(Path(file), face, markup) for face in faces]
            write(Picture(Path(file), name, (width, height), found, frame, time))
    return path
