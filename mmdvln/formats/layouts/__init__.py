"""The ways that publishers arrange labelled faces, and how each is recognised."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from mmdvln.formats.label_files import SUFFIXES, recognise
from mmdvln.formats.layouts.base import DataError, Layout, listing, split_of
from mmdvln.formats.layouts.lists import MTFL, WFLW
from mmdvln.formats.layouts.menpo import MENPO
from mmdvln.formats.layouts.pts_folders import MERL_RAV, PLAIN, SCUT, W300
from mmdvln.formats.layouts.single_files import SINGLE_FILES
from mmdvln.formats.layouts.text_folders import CFP, HELEN, LAPA

MARKUP_FILE = "markup.json"
MODEL_LABELLED_FILE = "model-labelled.txt"
"""At the top of a folder of ``.pts`` files, it says that a model placed their points."""

# In the order they are tried: first those that a few fixed names give away.
_BY_STRUCTURE = (W300, MERL_RAV, LAPA, CFP, WFLW, MTFL, HELEN)
LAYOUTS: Mapping[str, Layout] = MappingProxyType(
    {layout.name: layout for layout in (*_BY_STRUCTURE, SCUT, MENPO, PLAIN, *SINGLE_FILES)}
)


def locate(root: Path, name: str = "auto") -> tuple[Layout, Path]:
    """Return a dataset's layout and top folder, which an archive may have put one level down."""
    if name != "auto" and name not in LAYOUTS:
        raise ValueError(f"Unknown layout {name!r}. Choose auto or one of {', '.join(LAYOUTS)}.")
    if root.is_file() and root.suffix.lower() in SUFFIXES:
        form = recognise(root)
        return LAYOUTS[form.name if form else "coco"], root.parent
    if not root.is_dir():
        raise DataError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}")
    candidates = list(LAYOUTS.values()) if name == "auto" else [LAYOUTS[name]]
    for layout in candidates:
        for folder in _tops(root) if layout is not PLAIN else [root]:
            if layout.matches(folder):
                return layout, folder
    if name != "auto":
        return LAYOUTS[name], root
    raise DataError(
        f"{root} holds no labelled faces in a known layout ({', '.join(LAYOUTS)}). "
        "The simplest is a .pts file beside each image, or a CSV file of file, x_0, y_0, x_1..."
    )


def markup_beside(label_file: Path) -> Path:
    """Where a label file's own markup is: ``faces.csv`` has ``faces.markup.json``."""
    return label_file.with_suffix(f".{MARKUP_FILE}")


def _tops(root: Path) -> list[Path]:
    """Return the folder that ``root`` merely wraps, if there is one, and then ``root``."""
    items = listing(root)
    folders = [item.name for item in items if item.is_dir()]
    has_labels = any(item.name.lower().endswith(".pts") for item in items)
    # A lone test folder is a part of the set: going into it would lose its split.
    if len(folders) == 1 and not has_labels and split_of(f"{folders[0]}/") == "train":
        return [root / folders[0], root]
    return [root]
