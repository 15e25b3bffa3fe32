"""The one way in for labelled faces, in any known format."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmdvln.files.folders import inside, under, walk
from mmdvln.files.reading import DataError
from mmdvln.labels.face import Broken, Found, LabelledFace, PointNames
from mmdvln.labels.finder import ImageFinder, NamesOnly
from mmdvln.labels.folder_output import check_whole, model_labelled
from mmdvln.labels.label_file import parse_label_file, read_label_file
from mmdvln.labels.locating import choose_files, format_of, label_files, locate, other_splits
from mmdvln.labels.output import MARKUP_FILE, markup_beside
from mmdvln.labels.point_order import in_one_order, is_complete
from mmdvln.labels.registry import Format, Request, formats
from mmdvln.labels.splits import (
    SPLITS,
    VAL_FRACTION,
    also_tested,
    cut,
    guess_groups,
    split_named,
    split_of,
)
from mmdvln.markups import Markup, MarkupSpec, get_markup

logger = logging.getLogger(__name__)

_MOST_LISTED = 20


def holds_validation(ann_file: str, val_fraction: float) -> bool:
    """Whether validation faces are cut from a label file even without ``holds_both``."""
    return val_fraction != VAL_FRACTION or split_named(Path(ann_file).name) == "train"


def detect_layout(root: str | Path) -> str:
    """Name a folder's layout from its content, or raise a :class:`DataError`."""
    return locate(Path(root))[0].name


def read_faces(
    root: str | Path,
    split: str = "train",
    *,
    layout: str = "auto",
    markup: MarkupSpec | None = None,
    val_fraction: float = VAL_FRACTION,
    seed: int = 0,
    images: str | Path | None = None,
    ann_file: str | Path | None = None,
    profile: bool | None = None,
    tested_in: Sequence[str | Path] = (),
    skip_broken: bool = False,
    problems: list[str] | None = None,
    holds_both: bool = False,
) -> list[LabelledFace]:
    """Read one split of a dataset, in a stable order, without opening its images.

    Args:
        root: The set's folder, or its label file.
        split: ``train``, ``val``, ``test``, or ``all``.
        layout: ``auto``, or a layout's or label format's name.
        markup: By default the folder's ``markup.json``, else the publisher's markup, else an
            anonymous one such as ``custom106``, which cannot be mirrored.
        val_fraction: The share of people or photos held out for ``val``.
        seed: The random seed of that cut.
        images: Where the images are, if not where the layout has them.
        ann_file: A label file, under ``root`` or anywhere, that holds the split asked for.
            For ``val`` it is read whole, unless it holds the training faces too.
        profile: In a set with both profile and semifrontal markups (Menpo), which kind to take
            when ``markup`` is not given. Other sets ignore it.
        tested_in: Other datasets, whose test photos are also kept out of ``train`` and ``val``.
        skip_broken: Log broken faces and leave them out, in place of raising.
        problems: Add each broken face's file and cause to this list, in place of either.
        holds_both: Whether ``ann_file`` holds both ``train`` and ``val``. It is taken to if its
            name says ``train``, or if ``val_fraction`` is not the default.

    Raises:
        DataError: The data is missing, the split is empty, or files are broken; all of those
            are listed with their causes.
    """
    if split not in SPLITS:
        raise ValueError(f"Unknown split {split!r}. Choose one of {', '.join(SPLITS)}.")
    if not 0 <= val_fraction < 1:
        raise ValueError(f"val_fraction must be at least 0 and under 1, not {val_fraction}")
    files = [name for name, form in formats().items() if form.suffixes]
    if ann_file is not None and layout not in ("auto", *files):
        raise ValueError(f"ann_file is for a label file, as in the coco layout, not for {layout}")
    root = Path(root)
    form, top = locate(root, "coco" if ann_file else layout)
    file = root if root.is_file() else None
    if ann_file:  # One file is one part of a dataset: whichever the caller asks for.
        top = root.parent if file else root if (root / ann_file).exists() else top
        file = top / ann_file if (top / ann_file).exists() else Path(ann_file)
        form = format_of(file)
    asked = ("test" if split == "test" else "train") if ann_file else None
    given = get_markup(markup) if markup is not None else None
    found = scan(form, top, file, Path(images) if images else None, asked, markup=given)

    # Asking for train checks val's files too, so that one message lists all that a run will need.
    needed = [f for f in found if split == "all" or (f.split == "test") == (split == "test")]
    needed = [_checked(face) for face in needed]
    faults = [str(face) for face in needed if isinstance(face, Broken)]
    faces = [face for face in needed if isinstance(face, LabelledFace)]
    if faces:
        chosen = given or _stated_markup(faces, root, top)
        faces = _in_markup(
            faces, chosen or _own_markup(form, faces, profile, root), form, faults, markup is None
        )
        others = [*found, *(f for other in tested_in for f in also_tested(faces, scan_any(other)))]
        whole = ann_file and split == "val" and not holds_both
        whole = whole and not holds_validation(str(ann_file), val_fraction)
        faces = cut(faces, split, 1.0 if whole else val_fraction, seed, others)
    if problems is not None:
        problems += sorted(faults)
    elif faults:
        report = list_problems(f"{root} has {len(faults)} broken label(s):", sorted(faults))
        if not skip_broken:
            raise DataError(report)
        logger.warning("%s\nThey are left out.", report)
    if not faces:
        raise DataError(_why_empty(root, form, split, found, val_fraction))
    return faces


def scan(
    form: Format,
    top: Path,
    file: Path | None = None,
    images: Path | None = None,
    split: str | None = None,
    finder: ImageFinder | None = None,
    markup: Markup | None = None,
) -> list[Found]:
    """Every face of a set, whole or broken, each with its split and its group."""
    finder, markup = finder or ImageFinder(), markup or _defined_markup(top, file)
    named: list[tuple[Found, str]] = []
    if not form.suffixes:
        request = Request(file or top, images, finder, markup.name if markup else "")
        named += _read_folder(form, request, top, split)
    else:
        all_files = label_files if isinstance(finder, NamesOnly) else choose_files
        for path, own in ({file: form} if file else all_files(top)).items():
            own_split = split_named(inside(path, top) if path.is_relative_to(top) else path.name)
            try:
                named += read_label_file(
                    own, Request(path, images, finder), top, split or own_split
                )
            except ValueError as error:
                if file:
                    raise DataError(f"{path}: {error}") from error
                named.append((Broken(str(path), str(error), own_split or "train"), ""))
    found = [face for face, _ in named]
    namings = {face.naming for face in found if isinstance(face, LabelledFace) and face.naming}
    if not all(map(is_complete, namings)):
        others = _names_in_other_splits(form, file) if file and form.suffixes else []
        found = in_one_order(found, markup, others)
    guess_groups(found, {i: name for i, (face, name) in enumerate(named) if not face.group})
    return found


def _defined_markup(top: Path, file: Path | None) -> Markup | None:
    """The markup in a set's own file. A broken file is reported once the faces are read."""
    for path in (*([markup_beside(file)] if file else ()), under(top, MARKUP_FILE)):
        with suppress(ValueError):
            return get_markup(path)
    return None


def _names_in_other_splits(form: Format, file: Path) -> list[tuple[str, PointNames]]:
    """``test.json`` has the same order of points, whether ``train.json`` is read with it or not."""
    names = []
    for split, path in other_splits(file):
        with suppress(ValueError):
            faces = parse_label_file(form, Request(path))
            named = (face.naming for face in faces if isinstance(face, LabelledFace))
            names += [(split, naming) for naming in dict.fromkeys(named) if naming]
    return names


def _read_folder(
    form: Format, request: Request, top: Path, split: str | None
) -> Iterator[tuple[Found, str]]:
    """Each face, and its image's name in the set."""
    check_whole(top)
    by_model = model_labelled(top.parent, ()) | model_labelled(top, walk(top, {".pts"}))
    request.finder.elsewhere = {p.with_suffix(""): image for p, image in by_model.items() if image}
    for face in form.read(request):
        if isinstance(face, Broken):
            yield face._replace(split=face.split or split_of(inside(Path(face.source), top))), ""
            continue
        label = inside(face.file or face.image, top)
        face = replace(
            face,
            split=face.split or split or split_of(label),
            model_labelled=face.model_labelled or face.file in by_model,
        )
        yield face, f"{label[: label.rfind('/') + 1]}{face.image.name}"


def scan_any(path: str | Path, finder: ImageFinder | None = None) -> list[Found]:
    """:func:`scan` a folder or a file in whichever format it is."""
    path = Path(path)
    form, top = locate(path)
    return list(map(_checked, scan(form, top, path if path.is_file() else None, finder=finder)))


def list_problems(heading: str, problems: Sequence[str]) -> str:
    """A message of bounded length."""
    lines = [line if len(line) < 500 else f"{line[:500]}..." for line in problems[:_MOST_LISTED]]
    more = [f"and {len(problems) - len(lines):,} more"] if len(problems) > len(lines) else []
    return "\n  ".join([heading, *lines, *more])


def _checked(face: Found) -> Found:
    if isinstance(face, Broken):
        return face
    placed = face.points[np.isfinite(face.points[:, 0])]
    if not len(placed):
        return Broken(face.source, "no point has a position", face.split, face.group)
    if (
        abs(placed).max() <= 2
        and np.ptp(placed, axis=0).min() > 0.01
        and (placed % 1 != 0).mean() > 0.75
    ):
        cause = "its points are fractions of the image, not pixels; multiply them by its size"
        return Broken(face.source, cause, face.split, face.group)
    return face


def _stated_markup(faces: Sequence[LabelledFace], root: Path, top: Path) -> Markup | None:
    """The markup that most of the faces name, or that a file beside them defines."""
    named = Counter(face.markup for face in faces if not face.markup.anonymous)
    stated = max(named, key=named.__getitem__, default=None)
    beside = [markup_beside(file) for file in {faces[0].file, faces[-1].file} if file]
    for path in (*sorted(beside), under(root, MARKUP_FILE), under(top, MARKUP_FILE)):
        if path.is_file():
            try:
                defined = get_markup(path)
            except ValueError as error:
                raise DataError(str(error)) from error
            # A folder's markup is not that of results which were written into it.
            if path in beside or not stated or defined.name == stated.name:
                return defined
    return stated


def _own_markup(
    form: Format, faces: Sequence[LabelledFace], profile: bool | None, root: Path
) -> Markup:
    """The publisher's markup, or else an anonymous one of the usual number of points."""
    counts = Counter(len(face.points) for face in faces)
    if not form.markups:
        usual = counts.most_common(1)[0][0]
        return Markup(f"custom{usual}", usual)
    markups = [get_markup(name) for name in form.markups]
    if len(markups) > 1 and profile is not None:
        return next(markup for markup in markups if markup.profile == profile)
    present = [markup for markup in markups if counts[markup.num_points]]
    if len(present) > 1:
        example = {len(face.points): face.source for face in reversed(faces)}
        kinds = "".join(
            f"\n  markup={m.name!r} for the {counts[m.num_points]} with {m.num_points} points, "
            f"such as {example[m.num_points]}"
            for m in present
        )
        raise DataError(f"{root} mixes two markups, as Menpo does. Choose its faces with{kinds}")
    return (present or markups)[0]


def _in_markup(
    faces: Sequence[LabelledFace], markup: Markup, form: Format, faults: list[str], by_name: bool
) -> list[LabelledFace]:
    """The faces that fit the markup. Those that should have are added to ``faults``."""
    published = {get_markup(name).num_points for name in form.markups}
    names = {face.markup.name for face in faces if not face.markup.anonymous}
    kept = []
    for face in faces:
        count, name = len(face.points), face.markup.name
        if by_name and len(names) > 1 and name in names and name != markup.name:
            faults.append(f"{face.source}: in {name}, where most faces are in {markup.name}")
        elif count == markup.num_points:
            kept.append(replace(face, markup=markup))
        elif not {count, markup.num_points} <= published:  # Menpo's other kind is no fault.
            faults.append(
                f"{face.source}: {count} points, where {markup.name} has {markup.num_points}"
            )
    return kept


def _why_empty(root: Path, form: Format, split: str, found: list[Found], fraction: float) -> str:
    if not found:
        return (
            f"{root} ({form.name} layout) has no labelled faces: its labels are missing or empty."
        )
    counts = Counter(face.split for face in found)
    listed = ", ".join(f"{count} for {name}" for name, count in counts.items())
    message = f"{root} ({form.name} layout) has no faces for the {split} split. Found: {listed}."
    if split in ("train", "val") and counts["train"]:
        groups = len({face.group for face in found if face.split == "train"})
        message += (
            f" Validation takes about {fraction:.0%} of its {groups} people or photos;"
            " change val_fraction or seed, or check the markup."
        )
    return message
