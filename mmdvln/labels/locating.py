"""Tell which format a folder or a file is in, or else what it seems to be."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from mmdvln.files.folders import inside, listing, suffix_of, walk
from mmdvln.files.reading import DataError, check_size
from mmdvln.labels.registry import Format, formats, head
from mmdvln.labels.splits import split_named, split_of, without_split

# What we do not read: its suffixes, a pattern in its start, and what to say.
_UNREAD = (
    (".zip .tar .gz .tgz .7z .rar", "", "an archive; unpack it"),
    (".xlsx .xls .ods", "", "a spreadsheet; save it as CSV"),
    (".mat", "", "a MATLAB file; name the folder of AFLW2000 or 300W-LP, or save it as CSV"),
    (".npy .npz .pkl .h5 .parquet .sqlite", "", "a program's own store; save its points as CSV"),
    (".xml", r"<annotation[\s>]", "Pascal VOC, which holds boxes and no landmarks"),
    (".json", r'"_via_|"region_attributes"', "the VGG Image Annotator's; export it as COCO"),
    (
        ".json",
        r'(?s)\A(?!.*"result").*"keypointlabels"',
        "Label Studio's JSON-MIN; export the project as JSON",
    ),
    (".json", r'\A\s*\[[^[]*"image_id"', "a list of COCO results, which names no images"),
    (".json", r'"mmdvln-errors"', "the errors of an evaluation, which hold no points"),
    (".json", r'\A[^[]*"num_points"', "a markup, which holds no faces; pass it as --markup"),
    (".txt", r"\A\s*\d+( [01]\.\d+){4}\s*(\n|\Z)", "YOLO's boxes, without landmarks"),
    (".txt", r"\A\s*\d+( [01]\.\d+){4}", "one of YOLO's; name the set's folder or its data.yaml"),
    (".txt", r"\A\s*#.*\.jpg\s", "a list of RetinaFace's without landmarks, as for val and test"),
    (".yaml .yml", r"(?m)^train\s*:", "YOLO's, without the kpt_shape that landmarks need"),
)
_SIMPLEST = "The simplest is a .pts file beside each image, or a CSV file of file, x_0, y_0, x_1..."


def locate(root: Path, name: str = "auto") -> tuple[Format, Path]:
    """A set's format, and its top folder, which an archive may have put one level down."""
    known = formats()
    if name != "auto" and name not in known:
        raise ValueError(f"Unknown layout {name!r}. Choose auto or one of {', '.join(known)}.")
    if root.is_file():
        return format_of(root), root.parent
    if not root.is_dir():
        raise DataError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}")
    tops = _tops(root)
    for form in known.values() if name == "auto" else [known[name]]:
        # A format with no fixed names would lose nothing but the folder's name by going down.
        for top in tops if form.markups or form.suffixes else [root]:
            if label_files(top, [form]) if form.suffixes else form.recognise(top):
                return form, top
    if name != "auto":
        return known[name], root
    raise DataError(
        f"{root} holds no labelled faces in a known layout. {_contents(root)}\n{_SIMPLEST}"
    )


def format_of(path: Path) -> Format:
    """A file's format. If none is recognised, its suffix's usual one will say what is wrong."""
    suffix, known = suffix_of(path.name), formats()
    try:
        check_size(path.stat().st_size if path.is_file() and not _seems(path) else 0)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
    for form in known.values():
        if (suffix in form.suffixes or not form.suffixes) and form.recognise(path):
            return form
    usual = {".csv": "csv", ".tsv": "csv", ".json": "coco", ".jsonl": "jsonl"}.get(suffix)
    if seems := _seems(path):
        raise DataError(
            f"{path} is not a folder or a label file that we read. It seems to be {seems}."
        )
    if suffix == ".xml":
        raise DataError(f"{path}: neither dlib's <dataset> nor CVAT's <annotations>")
    if not usual:
        advice = {
            ".pts": "Name the folder that it is in.",
            ".txt": f"If it is one of a published set's, name the set's folder. {_SIMPLEST}",
        }.get(suffix, _SIMPLEST)
        raise DataError(f"{path} is not a folder or a label file that we read. {advice}")
    return known[usual]


def label_files(root: Path, candidates: Iterable[Format] | None = None) -> dict[Path, Format]:
    """The files that hold whole sets, in a folder and in those directly under it."""
    forms = [form for form in candidates or formats().values() if form.suffixes]
    suffixes = {suffix for form in forms for suffix in form.suffixes}
    found = {}
    for folder in (root, *(root / name for name in listing(root))):
        for name in listing(folder) if os.path.isdir(folder) else ():
            if (suffix := suffix_of(name)) in suffixes and os.path.isfile(path := folder / name):
                fitting = (f for f in forms if suffix in f.suffixes and f.recognise(path))
                if form := next(fitting, None):
                    found[path] = form
    # Results, and a tool's raw export, often lie beside the label file that is meant.
    best = min((form.order // 10 for form in found.values()), default=0)
    return {path: form for path, form in found.items() if form.order // 10 == best}


def choose_files(root: Path) -> dict[Path, Format]:
    """A folder's one label file, or its one for each split."""
    files = label_files(root)
    # A publisher's labels come as one download, and its images as several.
    files = {
        path: form
        for path, form in files.items()
        if not form.image_folders or any(map(os.path.isdir, form.image_folders(path)))
    } or files
    splits = {split_named(inside(path, root)) for path in files}
    if len(files) != 1 and (None in splits or len(splits) < len(files) or not files):
        found = ", ".join(inside(path, root) for path in islice(files, 20)) or "none"
        raise DataError(
            f"Name a label file of {root} in place of the folder, or with ann_file=. Found: {found}"
        )
    return files


def other_splits(file: Path) -> Iterator[tuple[str, Path]]:
    """The files, and their splits, whose paths differ from this one's only in the split's name."""
    file = file.absolute()
    for place in (file, file.parent):
        for name in listing(place.parent, lambda _: None) if split_named(place.name) else ():
            alike = name != place.name and without_split(name) == without_split(place.name)
            other = place.parent / name / file.relative_to(place)
            if alike and (split := split_named(name)) and other.is_file():
                yield split, other


def _tops(root: Path) -> list[Path]:
    """The folder that ``root`` merely wraps, if there is one, and then ``root``."""
    names = listing(root)
    folders = [name for name in names if os.path.isdir(root / name)]
    has_labels = any(suffix_of(name) == ".pts" for name in names)
    # A lone test folder is a part of the set: going into it would lose its split.
    if len(folders) == 1 and not has_labels and split_of(f"{folders[0]}/") == "train":
        return [root / folders[0], root]
    return [root]


def _seems(path: Path) -> str | None:
    for suffixes, pattern, what in _UNREAD:
        if suffix_of(path.name) in suffixes.split() and re.search(pattern, head(path)):
            return what
    return None


def _contents(root: Path) -> str:
    """A sentence on the files of a folder that could have been its labels."""
    suffixes = {".csv", ".tsv", *(suffix for row in _UNREAD for suffix in row[0].split())}
    files = list(islice(walk(root, suffixes), 1000))
    for path in files[:20]:
        if seems := _seems(path):
            return f"{inside(path, root)} seems to be {seems}."
    counts = Counter(suffix_of(path.name) for path in files).most_common(3)
    if not counts:
        return "It has no label files at all."
    kinds = ", ".join(f"{count} {suffix}" for suffix, count in counts)
    return f"It has {kinds} file(s); name one, such as {inside(files[0], root)}, to be told why."
