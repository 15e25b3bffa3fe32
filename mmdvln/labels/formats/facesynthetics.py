"""Microsoft's FaceSynthetics: iBUG's 68 points and the pupils, projected from a 3D head."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mmdvln.files.folders import inside, walk
from mmdvln.files.reading import read_lines
from mmdvln.labels.face import Found, read_face
from mmdvln.labels.pts import Pts, make_pts, parse_pairs
from mmdvln.labels.registry import Format, Request, register
from mmdvln.markups import Markup, get_markup

_ENDING = "_ldmks.txt"


def _markup() -> Markup:
    """Its makers do not say which pupil comes first."""
    ibug = get_markup("ibug68")
    return replace(
        ibug,
        name="synthetics70",
        num_points=70,
        flip=(*(ibug.flip or ()), 69, 68),
        parts={**ibug.parts, "pupil": (68, 69)},
    )


def _labels(root: Path) -> Iterator[Path]:
    return (path for path in walk(root, {".txt"}) if path.name.lower().endswith(_ENDING))


def _read(request: Request) -> Iterator[Found]:
    root, markup = request.path, _markup()

    def load(label: Path) -> tuple[Path, Pts]:
        labels = make_pts(parse_pairs(read_lines(label)), origin=0)
        folder = (request.images / inside(label, root)).parent if request.images else label.parent
        return request.finder.by_stem(folder, label.name[: -len(_ENDING)]), labels

    return (read_face(label, load, label, markup=markup) for label in _labels(root))


register(Format("facesynthetics", 43, lambda root: any(_labels(root)), _read))
