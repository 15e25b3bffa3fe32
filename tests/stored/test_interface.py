"""What the manual shows keeps working: Python names, registered types with their keys, and flags.

After documenting something new, run this file to pin it. That removes no promise: a break that
the changelog announces is made by deleting its line from interface.txt.
"""

import argparse
import inspect
import pkgutil
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import mmdvln.plugin  # isort: skip  # before MMPose's models
import pytest
from mmengine.registry import Registry
from mmpose import registry

from mmdvln.labels import read_faces
from mmdvln.models.heads.parts import build_parts

PINNED = Path(__file__).with_name("interface.txt")
ROOT = PINNED.parents[2]
# The functions that types hand their other keys to.
MORE_KEYS = {"MultiMarkupRegressionHead": build_parts, "FaceDataset": read_faces}


def manual():
    """The code that the pages show. The architecture's page names what is inside, too."""
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.stem != "architecture")
    return "\n".join(re.findall(r"```.*?```|`[^`]+`|^#{3,} \w+$", text, re.S | re.M))


def names_in(code):
    """The dotted paths that some code imports or spells out."""
    names = set(re.findall(r"(?<![\w/])mmdvln(?:\.\w+)+", code))
    for module, imported in re.findall(r"from (mmdvln[\w.]*) import ([\w, ]+)", code):
        names |= {f"{module}.{name.strip()}" for name in imported.split(",")}
    return names


def our_bases(cls):
    return [base for base in reversed(cls.__mro__) if base.__module__.startswith("mmdvln")]


def signature(function):
    """Without annotations, which differ between Pythons and bind no caller."""
    found = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


# Each of the next three gives lines of the pin, with the pattern that the manual shows one by.


def python_lines(path):
    value, name = pkgutil.resolve_name(path), path.rpartition(".")[2]
    if inspect.isfunction(value):
        yield f"{path}{signature(value)}", name
    elif inspect.isclass(value):
        yield path, name
        yield f"{path}{signature(value)}", rf"\b{name}\("
        members = {}
        for base in our_bases(value):
            attributes = re.findall(r"\bself\.(\w+)", inspect.getsource(base))
            members |= dict.fromkeys([*attributes, *inspect.get_annotations(base)])
            members |= vars(base)
        for key, member in members.items():
            function = getattr(member, "__func__", member)
            line = f"{path}.{key}{signature(function) if inspect.isfunction(function) else ''}"
            if key == "__call__" or not key.startswith("_"):
                yield line, name if key == "__call__" else rf"(?<!mmdvln)(?<=[\w`)\]])\.{key}\b"


def config_lines():
    for kind in (value for value in vars(registry).values() if isinstance(value, Registry)):
        for name, value in kind.module_dict.items():
            if not value.__module__.startswith("mmdvln"):
                continue
            yield f"type {name}", rf"\b{name}\b"
            keys = {}
            for base in our_bases(value) if inspect.isclass(value) else ():
                own = list(inspect.signature(base.__init__).parameters.values())[1:]
                passes_on = any(key.kind is key.VAR_KEYWORD for key in own)
                keys = (keys if passes_on else {}) | {key.name: key for key in own}
            if name in MORE_KEYS:
                more = inspect.signature(MORE_KEYS[name]).parameters.values()
                keys |= {key.name: key for key in more if key.kind is key.KEYWORD_ONLY}
            for key in keys.values():
                if key.kind not in (key.VAR_POSITIONAL, key.VAR_KEYWORD):
                    default = "" if key.default is key.empty else f" = {key.default!r}"
                    yield f"type {name} {key.name}{default}", rf"\b{key.name}[=`]"


def flag_lines():
    """`--help` shows them all."""
    for found in pkgutil.iter_modules(import_module("mmdvln.cli").__path__):
        if hasattr(module := import_module(f"mmdvln.cli.{found.name}"), "add_arguments"):
            module.add_arguments(parser := argparse.ArgumentParser(add_help=False))
            for action in parser._actions:
                flags = " ".join(action.option_strings) or action.dest.upper()
                yield f"mmdvln {found.name} {flags} = {action.default}", ""


def documented():
    """The lines that the manual calls for. A name in it that does not exist is an error."""
    code = manual()
    lines = [line for path in names_in(code) for line in python_lines(path)]
    lines += [*config_lines(), *flag_lines()]
    return {line for line, pattern in lines if re.search(pattern, code)}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def keeps(line, old):
    """Whether a line is the old one, with a default for a key or optional arguments at its end."""
    start = old.removesuffix(")") + ("" if old.endswith("()") else ", ")
    added = set(line.removeprefix(start).removesuffix(")").split(", ")) - {"*"}
    extended = line.startswith(start) and all("=" in argument for argument in added)
    return line == old or extended or line.startswith(f"{old} = ")


def lost(promised):
    offered = [*config_lines(), *flag_lines()]
    for path in names_in("\n".join(promised)):
        with suppress(ImportError, AttributeError):  # Its lines are then reported.
            offered += python_lines(path)
    lines = {line for line, _ in offered}
    return sorted(old for old in promised - lines if not any(keeps(new, old) for new in lines))


def test_everything_pinned_is_still_offered():
    assert lost(pinned()) == []


def test_everything_documented_is_pinned():
    assert sorted(documented() - pinned()) == [], "run python tests/stored/test_interface.py"


@pytest.mark.parametrize(
    "line",
    [
        "mmdvln.formats.read_faces(root)",
        "mmdvln.media.read_image(file)",
        "mmdvln.media.write_image(path)",
        "mmdvln.Face.age",
        "type FlipStandardizeTransform side = 'right'",
        "mmdvln predict --loud = False",
    ],
)
def test_a_broken_promise_is_noticed(line):
    assert lost({line, "mmdvln.Face", "mmdvln.labels.write_pts(path, points)"}) == [line]


if __name__ == "__main__":
    new = documented()
    older = {old for old in pinned() - new if not any(keeps(line, old) for line in new)}
    PINNED.write_text("\n".join([*sorted(new | older), ""]), encoding="utf-8")
    print(f"Pinned mmdvln {mmdvln.__version__} in {PINNED}")
    for line in lost(older):
        print(f"Pinned, and no longer offered: {line}")
