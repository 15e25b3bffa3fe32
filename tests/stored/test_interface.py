"""The public names, signatures and flags. After adding one, run this file to pin it."""

import argparse
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import mmdvln.plugin

PINNED = Path(__file__).with_name("interface.txt")
MODULES = ["", ".markups", ".geometry", ".measures", ".formats", ".formats.saving", ".datasets"]
MODULES += [".datasets.transforms", ".models", ".evaluation", ".engine", ".engine.launch"]
MODULES += [".deploy.export", ".runtime.metadata", ".custom.adapting", ".inspection"]
MODULES += [".labels", ".media", ".scoring.measures", ".adapt.adapting"]
# These offer what they import from the modules where it now lives.
RE_EXPORTING = ("mmdvln.formats", "mmdvln.labels.output")


def ours(value):
    return getattr(value, "__module__", "").startswith("mmdvln")


def signature(function):
    """Without annotations, which differ between Pythons and bind no caller."""
    found = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def described(name, value):
    if inspect.isfunction(value):
        yield f"{name}{signature(value)}"
    elif inspect.isclass(value):
        yield name + (f"{value._fields}" if hasattr(value, "_fields") else "")
        inherited = [vars(base) for base in reversed(value.__mro__) if ours(base)]
        for key, member in {k: v for members in inherited for k, v in members.items()}.items():
            function = getattr(member, "__func__", member)
            if not key.startswith("_") or key in ("__init__", "__call__"):
                yield f"{name}.{key}{signature(function) if inspect.isfunction(function) else ''}"


def interface():
    lines = set()
    for path in (f"mmdvln{name}" for name in MODULES):
        module = import_module(path)
        homes = {k: getattr(v, "__module__", "") for k, v in vars(module).items()}
        own = [k for k, home in homes.items() if home == module.__name__ or path in RE_EXPORTING]
        for name in getattr(module, "__all__", own):
            if not name.startswith("_") and ours(value := getattr(module, name)):
                lines.update(described(f"{path}.{name}", value))
    for found in pkgutil.iter_modules(import_module("mmdvln.cli").__path__):
        if hasattr(module := import_module(f"mmdvln.cli.{found.name}"), "add_arguments"):
            module.add_arguments(parser := argparse.ArgumentParser(add_help=False))
            for action in parser._actions:
                flags = " ".join(action.option_strings) or action.dest.upper()
                lines.add(f"mmdvln {found.name} {flags} = {action.default}")
    return sorted(lines)


def pinned():
    return PINNED.read_text(encoding="utf-8").splitlines()


def keeps(line, old):
    """Whether a line is the old one, or the same call with optional arguments at its end."""
    start = old.removesuffix(")") + ", "
    added = set(line.removeprefix(start).removesuffix(")").split(", ")) - {"*"}
    return line == old or (line.startswith(start) and all("=" in argument for argument in added))


def test_everything_pinned_is_still_offered():
    lines = interface()
    assert [old for old in pinned() if not any(keeps(line, old) for line in lines)] == []


def test_everything_offered_is_pinned():
    assert set(interface()) - set(pinned()) == set()


if __name__ == "__main__":
    PINNED.write_text("\n".join([*sorted({*pinned(), *interface()}), ""]), encoding="utf-8")
    print(f"Pinned mmdvln {mmdvln.__version__} in {PINNED}")
