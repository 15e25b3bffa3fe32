"""Find a markup by name, in a file or in plain data."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from mmdvln.markups.builtin import BUILDERS
from mmdvln.markups.markup import Markup

MarkupSpec: TypeAlias = str | Path | Mapping[str, Any] | Markup

MAX_FILE_BYTES = 8 << 20


def get_markup(spec: MarkupSpec) -> Markup:
    """The ``Markup`` for ``spec``: a built-in name, a ``.json`` file, a dict or a ``Markup``."""
    if isinstance(spec, Markup):
        return spec
    if isinstance(spec, Mapping):
        return Markup.from_dict(spec)
    if isinstance(spec, str) and spec.lower() in BUILDERS:
        return _builtin(spec.lower())
    if isinstance(spec, str | Path) and Path(spec).suffix.lower() == ".json":
        return _read(Path(spec))
    raise ValueError(
        f"Unknown markup {spec!r}. Give one of {', '.join(BUILDERS)}, or a .json markup file."
    )


def markup_names() -> list[str]:
    """Return the names of the built-in markups."""
    return list(BUILDERS)


def is_builtin(markup: Markup) -> bool:
    """Whether a markup's name says all about it."""
    return markup.name in markup_names() and markup == get_markup(markup.name)


def suggest_markups(num_points: int) -> list[str]:
    """Return the built-in markups with this many points. The count alone proves none of them."""
    return [name for name in BUILDERS if _builtin(name).num_points == num_points]


@cache
def _builtin(name: str) -> Markup:
    return BUILDERS[name]()


def _read(path: Path) -> Markup:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"a markup file is at most {MAX_FILE_BYTES >> 20} MB")
        return Markup.from_dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error
