"""Read a folder of labelled faces, in any known layout, into one form."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmdvln.formats.layouts import MARKUP_FILE, locate
from mmdvln.formats.layouts.base import DataError, Entry, Layout, Request, under
from mmdvln.formats.pts import Pts
from mmdvln.formats.split import in_validation
from mmdvln.markups import Markup, MarkupSpec, get_markup

SPLITS = ("train", "val", "test", "all")

logger = logging.getLogger(__name__)

_Loaded = tuple[Entry, Path, Pts]


@dataclass(frozen=True, eq=False)
class LabelledFace:
    """One face and its labels.

    Attributes:
        points: ``(K, 2)`` float32, 0-based, NaN where a point has no position.
        visible: ``(K,)`` bool, false where a point is covered or has no position.
        subset: The part of the set that results are also reported for, or ``""``.
        group: The person or photo. Faces that share one are on the same side of every split.
        yaw: The set's own label in degrees, positive toward the image's right, if it has one.
    """

    image: Path
    points: np.ndarray
    visible: np.ndarray
    markup: Markup
    subset: str = ""
    group: str = ""
    yaw: float | None = None


def detect_layout(root: str | Path) -> str:
    """Name a folder's layout from its content, or raise a :class:`DataError`."""
    return locate(Path(root))[0].name


def read_faces(
    root: str | Path,
    split: str = "train",
    *,
    layout: str = "auto",
    markup: MarkupSpec | None = None,
    val_fraction: float = 0.05,
    seed: int = 0,
    images: str | Path | None = None,
    ann_file: str | Path | None = None,
    profile: bool | None = None,
    tested_in: Sequence[str | Path] = (),
    skip_broken: bool = False,
) -> list[LabelledFace]:
    """Read one split of a dataset, in a stable order, without opening its images.

    Args:
        split: ``train``, ``val``, ``test``, or ``all`` for every face. ``val`` is cut from the
            training faces by person or photo, and neither holds a photo that ``test`` does.
        layout: ``auto``, or a name that :func:`detect_layout` can return.
        markup: By default the folder's ``markup.json``, else the publisher's markup, else an
            anonymous one such as ``custom106``, which cannot be mirrored.
        val_fraction: The share of people or photos held out for ``val``.
        seed: Picks them. Datasets agree on a photo when both arguments are the same.
        images: Where the images are, if not where the layout has them.
        ann_file: A COCO JSON file, under ``root`` or anywhere. It implies that layout.
        profile: In a set with both profile and semifrontal markups (Menpo), which kind to take
            when ``markup`` is not given. Other sets ignore it.
        tested_in: Other datasets, whose test photos are also kept out of ``train`` and ``val``.
            LaPa, for one, trains on photos that 300-W tests on.
        skip_broken: Log broken faces and leave them out, in place of raising.

    Raises:
        DataError: The data is missing, the split is empty, or files are broken; all of those
            are listed with their causes.
    """
    if split not in SPLITS:
        raise ValueError(f"Unknown split {split!r}. Choose one of {', '.join(SPLITS)}.")
    if not 0 <= val_fraction < 1:
        raise ValueError(f"val_fraction must be at least 0 and under 1, not {val_fraction}")
    if ann_file is not None and layout not in ("auto", "coco"):
        raise ValueError(f"ann_file is for the coco layout, not for {layout}")
    root = Path(root)
    found, top = locate(root, "coco" if ann_file else layout)
    given = _given_markup(markup, root, top)
    request = Request(
        top, split, Path(images) if images else None, Path(ann_file) if ann_file else None
    )
    entries = list(found.scan(request))

    # Asking for train checks val's files too, so that one message lists all that a run will need.
    needed = [e for e in entries if split == "all" or (e.split == "test") == (split == "test")]
    loaded, problems = _load(needed)
    faces = []
    if loaded:
        chosen = given or _own_markup(found, loaded, profile, root)
        loaded = _with_markup(loaded, chosen, found, problems)
        if split in ("train", "val"):
            listed = entries + [entry for other in tested_in for entry in _test_entries(other)]
            loaded = _cut(loaded, listed, split, val_fraction, seed)
        faces = [
            LabelledFace(image, *labels, chosen, entry.subset, entry.group, entry.yaw)
            for entry, image, labels in loaded
        ]
    if problems:
        report = "\n  ".join([f"{root} has {len(problems)} broken label(s):", *sorted(problems)])
        if not skip_broken:
            raise DataError(report)
        logger.warning("%s\nThey are left out.", report)
    if not faces:
        raise DataError(_why_empty(root, found, split, entries, val_fraction))
    return faces


def _given_markup(spec: MarkupSpec | None, *folders: Path) -> Markup | None:
    if spec is not None:
        return get_markup(spec)
    for path in (under(folder, MARKUP_FILE) for folder in folders):
        if path.is_file():
            try:
                return get_markup(path)
            except ValueError as error:
                raise DataError(str(error)) from error
    return None


def _test_entries(root: str | Path) -> list[Entry]:
    layout, top = locate(Path(root))
    return [entry for entry in layout.scan(Request(top, "test")) if entry.split == "test"]


def _load(entries: list[Entry]) -> tuple[list[_Loaded], list[str]]:
    loaded, problems = [], []
    for entry in entries:
        try:
            image, labels = entry.load()
            if np.isnan(labels.points).all():
                raise ValueError("no point has a position")
        except ValueError as error:
            problems.append(f"{entry.source}: {error}")
        else:
            loaded.append((entry, image, labels))
    return loaded, problems


def _own_markup(layout: Layout, loaded: list[_Loaded], profile: bool | None, root: Path) -> Markup:
    counts = Counter(len(labels.points) for _, _, labels in loaded)
    if not layout.markups:
        count = counts.most_common(1)[0][0]
        return Markup(f"custom{count}", count)
    markups = [get_markup(name) for name in layout.markups]
    if len(markups) > 1 and profile is not None:
        return next(markup for markup in markups if markup.profile == profile)
    present = [markup for markup in markups if counts[markup.num_points]]
    if len(present) > 1:
        example = {len(labels.points): entry.source for entry, _, labels in reversed(loaded)}
        kinds = "".join(
            f"\n  markup={m.name!r} for the {counts[m.num_points]} with {m.num_points} points, "
            f"such as {example[m.num_points]}"
            for m in present
        )
        raise DataError(f"{root} mixes two markups, as Menpo does. Choose its faces with{kinds}")
    return (present or markups)[0]


def _with_markup(
    loaded: list[_Loaded], markup: Markup, layout: Layout, problems: list[str]
) -> list[_Loaded]:
    """Keep the faces with the markup's point count, and report those that should have had it."""
    published = {get_markup(name).num_points for name in layout.markups}
    expected = published if markup.num_points in published else {markup.num_points}
    for entry, _, labels in loaded:
        if len(labels.points) not in expected:
            problems.append(
                f"{entry.source}: {len(labels.points)} points, "
                f"where {markup.name} has {markup.num_points}"
            )
    return [item for item in loaded if len(item[2].points) == markup.num_points]


def _cut(
    loaded: list[_Loaded], entries: list[Entry], split: str, fraction: float, seed: int
) -> list[_Loaded]:
    """Divide the training faces between ``train`` and ``val``, and return one of them."""
    tested = {entry.group for entry in entries if entry.split == "test"}
    kept = [item for item in loaded if item[0].group not in tested]
    if len(kept) < len(loaded):
        logger.info(
            "Left out %d training faces whose photos are tested on", len(loaded) - len(kept)
        )
    held_out = {entry.group for entry in entries if entry.split == "val"}
    if not held_out:
        held_out = {e.group for e, _, _ in kept if in_validation(e.group, fraction, seed)}
    return [item for item in kept if (item[0].group in held_out) == (split == "val")]


def _why_empty(
    root: Path, layout: Layout, split: str, entries: list[Entry], fraction: float
) -> str:
    counts = Counter(entry.split for entry in entries)
    found = ", ".join(f"{count} for {name}" for name, count in counts.items()) or "none"
    message = f"{root} ({layout.name} layout) has no faces for the {split} split. Found: {found}."
    if not entries:
        return (
            f"{root} ({layout.name} layout) has no labelled faces: its labels are missing or empty."
        )
    if split in ("train", "val") and counts["train"]:
        groups = len({entry.group for entry in entries if entry.split == "train"})
        message += (
            f" Validation takes about {fraction:.0%} of its {groups} people or photos;"
            " change val_fraction or seed, or check the markup."
        )
    return message
