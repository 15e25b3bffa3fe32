"""Anybody's folder with a ``.pts`` file for each face, at any depth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from mmdvln.files.folders import holds, inside, walk
from mmdvln.labels.face import Found, read_face
from mmdvln.labels.folder_output import FURTHER_FACE, folder_writer
from mmdvln.labels.output import Output, Picture
from mmdvln.labels.pts import Pts, format_pts, load_pts, proves_signs
from mmdvln.labels.pts_folders import photo_stem
from mmdvln.labels.registry import Format, Request, register


def _read(request: Request) -> Iterator[Found]:
    root = request.path
    labels = sorted(walk(root, {".pts"}), key=_face_order)

    @cache
    def has_signs() -> bool:
        return request.markup == "merl68" or any(map(proves_signs, labels))

    def load(label: Path) -> tuple[Path, Pts]:
        folder = (request.images / inside(label, root)).parent if request.images else label.parent
        points = load_pts(label, None, has_signs)
        return request.finder.by_stem(folder, label.stem, photo_stem(label)), points

    return (read_face(label, load, label) for label in labels)


def _face_order(label: Path) -> tuple[tuple[str, ...], int]:
    """``a.pts`` comes before ``a.face1.pts``, and all else stays in the order of its path."""
    further = FURTHER_FACE.search(label.stem)
    first = label.with_stem(label.stem[: further.start()]) if further else label
    return first.parts, int(further[1]) if further else 0


def _encode(picture: Picture, image: Path, out: Output) -> Mapping[str, bytes]:
    files = {}
    for number, face in picture.numbered():
        content = format_pts(face.points, face.visible)
        # Not name_1.pts: 300-W and its like have photos named so.
        files[f".face{number}.pts" if number else ".pts"] = content
        out.cannot_hold("A .pts file", face, "box", "subset", "yaw", "scores", "depth")
    return files


_write = folder_writer(".pts", _encode, lambda path: len(load_pts(path, None).points))
register(Format("pts", 22, lambda root: holds(root, ".pts"), _read, _write))
