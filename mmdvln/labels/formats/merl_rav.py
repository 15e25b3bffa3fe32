"""MERL-RAV: signed ``.pts`` files for AFLW's photos, in a folder for each pose."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from mmdvln.files.folders import holds, inside, under, walk
from mmdvln.labels.face import Found, read_face
from mmdvln.labels.pts import Pts, load_pts
from mmdvln.labels.pts_folders import load_pair, owns_folder, photo_stem
from mmdvln.labels.registry import Format, Request, register
from mmdvln.labels.signs import MERL_POSES
from mmdvln.labels.splits import photo_group, split_of


def _parts(base: Path) -> list[Path]:
    return [under(base, f"{pose}/{part}set") for pose in MERL_POSES for part in ("train", "test")]


def _base(root: Path) -> Path:
    bases = root, under(root, "merl_rav_organized"), under(root, "merl_rav_labels")
    return next((base for base in bases if any(holds(p, ".pts") for p in _parts(base))), root)


def _recognise(root: Path) -> bool:
    return owns_folder(root, _parts(_base(root)), [under(root, "merl_rav_labels")])


def _read(request: Request) -> Iterator[Found]:
    base, finder, aflw = _base(request.path), request.finder, request.images
    # As downloaded, the labels have AFLW's photos next to them, not among them.
    if aflw is None and base.resolve().name.lower() == "merl_rav_labels":
        aflw = under(base.resolve().parent, "aflw")

    def load(label: Path) -> tuple[Path, Pts]:
        if aflw is None:
            return load_pair(finder, label, None, True)
        labels = load_pts(label, True)
        return finder.by_stem(aflw, label.stem, photo_stem(label), deep=True), labels

    for pose in MERL_POSES:
        for label in walk(under(base, pose), {".pts"}):
            name = inside(label, base)
            yield read_face(
                label, load, label, split=split_of(name), group=photo_group(name), subset=pose
            )


register(Format("merl_rav", 1, _recognise, _read, markups=("merl68",)))
