"""Write labelled faces in any of the formats that we read."""

from __future__ import annotations

import filecmp
import json
import os
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from mmdvln.formats.faces import LabelledFace
from mmdvln.formats.files import write_whole
from mmdvln.formats.images import image_header
from mmdvln.formats.label_files import FORMATS
from mmdvln.formats.label_files.base import MODEL_LABELLED, Record
from mmdvln.formats.layouts import MARKUP_FILE, MODEL_LABELLED_FILE, markup_beside
from mmdvln.formats.layouts.base import split_of, under
from mmdvln.formats.output import claim
from mmdvln.formats.pts import format_pts, parse_pts
from mmdvln.markups import Markup, get_markup, markup_names

LABEL_FORMATS = ("pts", *FORMATS)


def markup_text(markup: Markup) -> str:
    """A markup file that a person can read and edit: a line for each field that is set."""
    fields = {key: value for key, value in markup.to_dict().items() if value not in (None, [], {})}
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def check_target(faces: Sequence[LabelledFace], out: Path, form: str, overwrite: bool) -> None:
    """Raise if :func:`write_faces` would replace a file that it may not."""
    if form not in LABEL_FORMATS:
        raise ValueError(f"The format must be one of {', '.join(LABEL_FORMATS)}; got {form!r}")
    if form != "pts":
        return claim(out, overwrite)
    if out.is_file():
        raise FileExistsError(f"{out}: the pts format writes a folder, and this is a file")
    for face, (label, image) in zip(faces, _pts_paths(faces, out), strict=True):
        claim(label, overwrite)
        if image.exists() and not filecmp.cmp(image, face.image, shallow=False):
            raise FileExistsError(f"{image}: another image is there already")


def write_faces(
    faces: Sequence[LabelledFace], out: str | Path, form: str, overwrite: bool = False
) -> list[str]:
    """Write a set's faces to a file, or for ``pts`` to a folder, with copies of their images.

    Returns:
        A sentence for each kind of thing that the format had no place for.
    """
    out, markup = Path(out), faces[0].markup
    check_target(faces, out, form, overwrite)
    builtin = markup.name in markup_names() and markup == get_markup(markup.name)
    definition = under(out, MARKUP_FILE) if form == "pts" else markup_beside(out)
    described = not markup.anonymous and (form == "pts" or not builtin)
    stale = definition.exists() and not _defines(definition, markup)
    if stale:
        claim(definition, overwrite)
    if stale or (described and not definition.exists()):
        write_whole(definition, markup_text(markup).encode())
    if form == "pts":
        return _write_pts(faces, out)
    splits = {face.split for face in faces} != {"train"}
    records = [_record(face, out.parent, splits) for face in faces]
    links = [link for line in markup.lines for link in pairwise(line)]
    try:
        write_whole(out, FORMATS[form].write(records, links).encode())
    except ValueError as error:
        raise ValueError(f"{out} was not written: {error}") from error
    return []


def _defines(path: Path, markup: Markup) -> bool:
    try:
        return get_markup(path) == markup
    except ValueError:
        return False


def _record(face: LabelledFace, folder: Path, splits: bool) -> Record:
    notes = {
        "split": face.split if splits else "",
        "subset": face.subset,
        "group": face.group,
        "yaw": "" if face.yaw is None else str(face.yaw),
        "markup": "" if face.markup.anonymous else face.markup.name,
        "origin": MODEL_LABELLED if face.model_labelled else "",
    }
    name = os.path.relpath(face.image.parent.resolve() / face.image.name, folder.resolve())
    return Record(
        face.source,
        Path(name).as_posix(),
        face.labels,
        face.box,
        {key: value for key, value in notes.items() if value},
        image_header(face.image).size,
    )


def _pts_paths(faces: Sequence[LabelledFace], out: Path) -> list[tuple[Path, Path]]:
    """Each face's label file and image. Images that are under ``out`` already stay in place."""
    images = [face.image.parent.resolve() / face.image.name for face in faces]
    in_place = all(image.is_relative_to(out.resolve()) for image in images)
    top = out.resolve() if in_place else Path(os.path.commonpath([i.parent for i in images]))
    paths, counts, owners = [], Counter[Path](), dict[Path, Path]()
    for face, source in zip(faces, images, strict=True):
        name = source.relative_to(top)
        if not in_place and split_of(name.as_posix()) != face.split:
            name = face.split / name
        image = out / name
        if owners.setdefault(image.with_suffix(""), source) != source:
            other = owners[image.with_suffix("")]
            raise ValueError(f"{source} and {other} would share a .pts file; rename one")
        number = f".face{counts[image]}" if counts[image] else ""
        paths.append((image.with_name(f"{image.stem}{number}.pts"), image))
        counts[image] += 1
    return paths


def _write_pts(faces: Sequence[LabelledFace], out: Path) -> list[str]:
    if any(face.model_labelled for face in faces):
        write_whole(out / MODEL_LABELLED_FILE, b"The .pts files here are model-labelled.\n")
    changed = 0
    for face, (label, image) in zip(faces, _pts_paths(faces, out), strict=True):
        if not image.exists():
            write_whole(image, face.image.read_bytes())
        content = format_pts(face.points, face.visible)
        changed += not np.array_equal(parse_pts(content).visible, face.visible)
        write_whole(label, content)
    lost = []
    if changed:
        lost.append(f"In {changed} face(s), a point past the image's edge has lost its visibility.")
    fields = [name for name in ("box", "subset", "yaw") if any(getattr(f, name) for f in faces)]
    if fields:
        lost.append(f"A .pts file has no place for a face's {' or '.join(fields)}.")
    return lost
