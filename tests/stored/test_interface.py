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
        for key, member in vars(value).items():
            function = getattr(member, "__func__", member)
            if not key.startswith("_") or key in ("__init__", "__call__"):
                yield f"{name}.{key}{signature(function) if inspect.isfunction(function) else ''}"


def interface():
    lines = set()
    for module in (import_module(f"mmdvln{name}") for name in MODULES):
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        for name in getattr(module, "__all__", own):
            if not name.startswith("_") and ours(value := getattr(module, name)):
                lines.update(described(f"{module.__name__}.{name}", value))
    for found in pkgutil.iter_modules(import_module("mmdvln.cli").__path__):
        if hasattr(module := import_module(f"mmdvln.cli.{found.name}"), "add_arguments"):
            module.add_arguments(parser := argparse.ArgumentParser(add_help=False))
            for action in parser._actions:
                flags = " ".join(action.option_strings) or action.dest.upper()
                lines.add(f"mmdvln {found.name} {flags} = {action.default}")
    return sorted(lines)


def test_the_interface_is_the_pinned_one():
    assert interface() == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join([*interface(), ""]), encoding="utf-8")
    print(f"Pinned mmdvln {mmdvln.__version__} in {PINNED}")
