"""The MATLAB files of 3DDFA's two sets, AFLW2000-3D and 300W-LP. Their first pixel is 1."""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from mmdvln.extras import require
from mmdvln.files.folders import inside, under, walk
from mmdvln.files.reading import MAX_LABEL_BYTES, read_bytes
from mmdvln.labels.face import Found, read_face
from mmdvln.labels.finder import ImageFinder
from mmdvln.labels.pts import Pts, make_pts
from mmdvln.labels.registry import Format, Request, register
from mmdvln.labels.splits import photo_group
from mmdvln.markups import get_markup

_COUNT = 68
_POSED = re.compile(r"((?:AFW|HELEN|IBUG|LFPW)_.+)_(\d+)(?:_pts)?", re.IGNORECASE)
_AFLW = re.compile(r"image\d{5}", re.IGNORECASE)


def _files(root: Path) -> Iterator[Path]:
    """Without the makers' code, and without 300W-LP's mirrored copies, which training makes."""
    for path in walk(root, {".mat"}, skip=[under(root, "Code")]):
        folders = inside(path, root).lower().split("/")[:-1]
        if not any(name == "code" or name.endswith("_flip") for name in folders):
            yield path


def _points(path: Path, variable: str) -> np.ndarray:
    """The x and y of a variable that has a row, or else a column, for each point."""
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    content = read_bytes(path, 16 * MAX_LABEL_BYTES)
    try:
        shapes = {name: shape for name, shape, _ in whosmat(io.BytesIO(content))}
        if sorted(shapes.get(variable, ())) in ([2, _COUNT], [3, _COUNT]):
            values = loadmat(io.BytesIO(content), variable_names=[variable])[variable].astype(float)
            return (values if len(values) == _COUNT else values.T)[:, :2]
    except (MatReadError, NotImplementedError, OSError, TypeError, IndexError, zlib.error) as error:
        raise ValueError(f"not a whole MATLAB file of version 7 or lower: {error}") from error
    raise ValueError(f"it has no {variable} of {_COUNT} points; save other labels as CSV")


def _image_folder(request: Request, folder: Path) -> Path:
    return request.images / inside(folder, request.path) if request.images else folder


def _is_aflw2000(root: Path) -> bool:
    """By its names, or if those were changed, by a file that has an image beside it."""
    finder = ImageFinder()
    for label in islice(_files(root), 8):
        with suppress(ValueError):
            if _AFLW.fullmatch(label.stem) or finder.by_stem(label.parent, label.stem):
                return True
    return False


def _read_aflw2000(request: Request) -> Iterator[Found]:
    require("data", f"{request.path}, which has .mat files,", "scipy")
    markup = replace(get_markup("ibug68"), name="aflw3d68")  # The far jaw is behind the face.

    def load(label: Path) -> tuple[Path, Pts]:
        labels = make_pts(_points(label, "pt3d_68"), origin=1)
        return request.finder.by_stem(_image_folder(request, label.parent), label.stem), labels

    for label in _files(request.path):
        split = "test" if _AFLW.fullmatch(label.stem) else ""
        yield read_face(label, load, label, split=split, markup=markup)


def _read_300w_lp(request: Request) -> Iterator[Found]:
    require("data", f"{request.path}, which has .mat files,", "scipy")
    markup = replace(get_markup("ibug68"), name="lp68")
    images: dict[Path, Path] = {}  # for each file of points, its image's path without a suffix
    for path in _files(request.path):
        folder = path.parent
        if not path.stem.lower().endswith("_pts"):
            above = folder / ".." if folder == request.path else folder.parent
            own = under(above, f"landmarks/{folder.absolute().name}") / f"{path.stem}_pts.mat"
            images[own if own.is_file() else path] = folder / path.stem
        elif folder.parent.name.lower() == "landmarks":
            images[path] = folder.parent.parent / folder.name / path.stem[:-4]
        else:
            images[path] = folder / path.stem[:-4]

    def load(label: Path, image: Path) -> tuple[Path, Pts]:
        xy = _points(label, "pts_2d") if label.stem != image.name else _fitted_points(label)
        folder = _image_folder(request, image.parent)
        return request.finder.by_stem(folder, image.name), make_pts(xy, origin=1)

    for label, image in images.items():
        yield read_face(label, load, label, image, markup=markup, group=photo_group(image.name))


def _fitted_points(label: Path) -> np.ndarray:
    """The ``pt2d`` beside an image. In the published set, a turned copy repeats its original's."""
    xy, posed = _points(label, "pt2d"), _POSED.fullmatch(label.stem)
    original = label.with_stem(f"{posed[1]}_0") if posed else label
    if original != label and original.is_file() and np.array_equal(xy, _points(original, "pt2d")):
        raise ValueError(
            f"its pt2d are those of {original.name}, before the face was turned; "
            "unpack 300W-LP's landmarks folder too"
        )
    return xy


def _is_300w_lp(root: Path) -> bool:
    return any(_POSED.fullmatch(label.stem) for label in islice(_files(root), 8))


register(Format("300w_lp", 41, _is_300w_lp, _read_300w_lp))
register(Format("aflw2000", 44, _is_aflw2000, _read_aflw2000))
