"""Write docs/reference.md from the docstrings of the registered names and of the public API."""

from __future__ import annotations

import argparse
import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import mmengine.registry
import mmpose.registry
from docstring_parser import Docstring, DocstringStyle, parse
from mmengine.registry import Registry

import mmdvln.plugin
from mmdvln.models.heads.parts import build_parts

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

COMPONENTS = (
    "MultiDatasetSampler",
    "MultiMarkupRegressionHead",
    "FlipStandardizeTransform",
    "CandidateDecisionHead",
    "FlipArbiter",
)
# What the manual shows, under the names that it imports, each with its public methods.
API = {
    "mmdvln.Landmarker": ("__call__", "batch", "markups"),
    "mmdvln.Tracker": ("__call__", "reset"),
    "mmdvln.Face": (
        *("markup", "definition", "box", "pose", "rotation", "facing", "quality", "eye_opening"),
        *("eyes_closed", "mouth_opening", "clarity", "blendshapes", "transform", "gaze"),
        *("part", "aligned", "crop", "to_dict"),
    ),
    "mmdvln.runtime.pose.Pose": ("from_rotation",),
    "mmdvln.runtime.drawing.draw_faces": (),
    "mmdvln.media.read_image": (),
    "mmdvln.media.write_image": (),
    "mmdvln.media.VideoReader": (),
    "mmdvln.media.VideoWriter": ("write",),
    "mmdvln.labels.read_faces": (),
    "mmdvln.labels.LabelledFace": (),
    "mmdvln.labels.read_pts": (),
    "mmdvln.labels.write_pts": (),
    "mmdvln.markups.get_markup": (),
    "mmdvln.markups.Markup": (),
    "mmdvln.scoring.measures.face_errors": (),
    "mmdvln.scoring.measures.mean_error": (),
    "mmdvln.scoring.measures.auc": (),
    "mmdvln.scoring.measures.failure_rate": (),
    "mmdvln.scoring.errors_file.read_errors": (),
    "mmdvln.scoring.ced.plot_ced": (),
    "mmdvln.datasets.synthetic.draw_dataset": (),
}
# Users get these from us and never construct them, so the page shows their attributes alone.
RESULTS = ("Face", "Pose", "LabelledFace")
# Attributes that only our own code reads.
INTERNAL = {
    "VideoReader": ("sound", "has_sound", "finished"),
    "LabelledFace": ("source", "details", "file", "naming"),
}
# Arguments that MMEngine defines or supplies, which the page leaves out.
HOST_ARGUMENTS = (
    *("init_cfg", "collect_device", "prefix", "pipeline", "test_mode", "indices"),
    *("runner", "dataloader", "params", "batch"),
)
# A ``**name`` that stands for another function's keywords.
KEYWORDS = {("MultiMarkupRegressionHead", "parts"): build_parts}

INTRODUCTION = """\
# Reference

`python tools/write_reference.py` writes this page from the docstrings. A config can use any
registered name as a `type` once it has `custom_imports = dict(imports=["mmdvln.plugin"])`.
Keys are shown with their defaults. Standard ones, such as `init_cfg` and `pipeline`, are left out.
[In your own MMPose config](mmpose.md) has examples.
"""

MISSING = "**No description.**"

# What is for readers of the source: a transform's lists of keys, and a ``Note:`` section.
_SOURCE_ONLY = re.compile(
    r"^(?:Required|Modified|Added) Keys:\n\n(?:- .*\n?)+|^Note:\n(?: +.*\n?)+", re.MULTILINE
)


def registered() -> dict[str, dict[str, Any]]:
    """What the plugin has put in MMPose's and MMEngine's registries, by registry and name."""
    packages = tuple(f"mmdvln.{name}." for name in mmdvln.plugin.__all__)
    found: dict[str, dict[str, Any]] = {}
    for title, registry in (*vars(mmengine.registry).items(), *vars(mmpose.registry).items()):
        if isinstance(registry, Registry):
            for name, thing in sorted(registry.module_dict.items()):
                if thing.__module__.startswith(packages):
                    found.setdefault(title, {})[name] = thing
    return dict(sorted(found.items()))


def config_entry(name: str, thing: Any, level: int) -> Iterator[str]:
    """A registered name's heading, description and config keys, as paragraphs."""
    doc = _docstring(thing)
    yield f"{'#' * level} {name}"
    yield from _paragraphs(doc)
    yield "\n".join(_config_keys(name, thing, _with_passed_on(_parameters(thing), doc)))


def api_entry(path: str, members: tuple[str, ...]) -> Iterator[str]:
    """A public class's or function's heading, signature, description, arguments and members."""
    thing, name = pkgutil.resolve_name(path), path.rpartition(".")[2]
    doc = _docstring(thing)
    yield f"### {name}"
    yield f"`{path}`" if name in RESULTS else f"`{path}({_signature(thing)})`"
    # A function's further paragraphs are details, which the manual's other pages have.
    yield from islice(_paragraphs(doc), None if isinstance(thing, type) else 1)
    items = [] if name in RESULTS else list(_arguments(thing))
    arguments = () if name in RESULTS else [one.name for one in _parameters(thing)]
    left_out = (*arguments, *INTERNAL.get(name, ()))
    items += [
        _item(f".{one.arg_name}", one.description or "")
        for one in doc.params
        if one.args[0] == "attribute" and one.arg_name not in left_out
    ]
    for member in members:
        items += _member(thing, member)
    yield "\n".join(items)


def render() -> str:
    """The whole page."""
    registries = registered()
    by_name = {name: thing for entries in registries.values() for name, thing in entries.items()}
    paragraphs = [INTRODUCTION.strip(), "## The five components"]
    for name in COMPONENTS:
        paragraphs += config_entry(name, by_name[name], 3)
    paragraphs.append("## Other registered names")
    for title, entries in registries.items():
        if others := [name for name in entries if name not in COMPONENTS]:
            paragraphs.append(f"### In `{title}`")
            for name in others:
                paragraphs += config_entry(name, entries[name], 4)
    paragraphs.append("## Python API")
    for path, members in API.items():
        paragraphs += api_entry(path, members)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def undocumented(page: str) -> list[str]:
    """Each name or argument on the page that has no description, after its heading."""
    found, heading = [], ""
    for line in page.splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif MISSING in line:
            found.append(f"{heading} {line.strip()}")
    return found


def _config_keys(name: str, thing: Any, parameters: list[inspect.Parameter]) -> Iterator[str]:
    described = _descriptions(thing)
    for parameter in parameters:
        if function := KEYWORDS.get((name, parameter.name)):
            keywords = [one for one in _parameters(function) if one.kind is one.KEYWORD_ONLY]
            yield from _config_keys(name, function, keywords)
        elif parameter.name not in HOST_ARGUMENTS:
            yield _item(_spelled(parameter), described.get(parameter.name, ""))


def _with_passed_on(parameters: list[inspect.Parameter], doc: Docstring) -> list[inspect.Parameter]:
    """Before a final ``**kwargs``, add the keys that it takes and the docstring describes."""
    if not parameters or parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        return parameters
    declared = {one.name for one in parameters}
    names = [one.arg_name.lstrip("*") for one in doc.params if one.args[0] == "param"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    passed_on = [inspect.Parameter(x, keyword, default=None) for x in names if x not in declared]
    return [*parameters[:-1], *passed_on, parameters[-1]]


def _arguments(function: Any) -> Iterator[str]:
    """The items under ``Args``. A short docstring may instead name an argument in its text."""
    described, text = _descriptions(function), _docstring(function).description or ""
    for parameter in _parameters(function):
        if parameter.name in described or f"``{parameter.name}``" not in text:
            yield _item(parameter.name, described.get(parameter.name, ""))


def _member(owner: type, name: str) -> Iterator[str]:
    member = getattr(owner, name)
    text = " ".join(_paragraphs(_docstring(member)))
    if isinstance(member, property | cached_property):
        yield _item(f".{name}", text)
    else:
        yield _item(f".{name}({_signature(member)})", text)
        yield from (f"  {item}" for item in _arguments(member))


def _docstring(thing: Any) -> Docstring:
    """Its own docstring, never a base class's, without the parts that stay in the source."""
    text = _SOURCE_ONLY.sub("", inspect.cleandoc(thing.__doc__ or MISSING))
    return parse(re.sub(r"\n{3,}", "\n\n", text), DocstringStyle.GOOGLE)


def _descriptions(thing: Any) -> dict[str, str]:
    """Each argument's description, which a class may inherit from one of our own."""
    bases = [base for base in getattr(thing, "__mro__", ())[1:] if "mmdvln" in base.__module__]
    return {
        one.arg_name.lstrip("*"): one.description or ""
        for owner in (*reversed(bases), thing)
        # Of an attribute and an argument with one name, the argument comes last and counts.
        for one in sorted(_docstring(owner).params, key=lambda one: one.args[0] == "param")
    }


def _parameters(thing: Callable[..., Any]) -> list[inspect.Parameter]:
    """The arguments that we declare. A constructor that is the host's has none."""
    function = thing.__init__ if isinstance(thing, type) else thing  # type: ignore[misc]
    own_packages = ("mmdvln", thing.__module__)
    if not (getattr(function, "__module__", None) or "").startswith(own_packages):
        return []
    return [one for one in inspect.signature(function).parameters.values() if one.name != "self"]


def _signature(function: Callable[..., Any]) -> str:
    bare = [one.replace(annotation=one.empty) for one in _parameters(function)]
    return str(inspect.Signature(bare))[1:-1]


def _spelled(parameter: inspect.Parameter) -> str:
    return str(parameter.replace(annotation=parameter.empty))


def _paragraphs(doc: Docstring) -> Iterator[str]:
    yield from map(_markdown, (doc.description or "").strip().split("\n\n"))
    if doc.returns:
        yield f"Returns: {_markdown(doc.returns.description or '')}"


def _item(name: str, description: str) -> str:
    return f"- `{name}`: {_markdown(description) or MISSING}"


def _markdown(text: str) -> str:
    """One paragraph of reStructuredText as Markdown, with a line break only before a list item."""
    text = re.sub(r":\w+:(?=`)", "", text).replace("``", "`")
    return re.sub(r"\s*\n(?!- )\s*", " ", text.strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    page = render()
    PAGE.write_text(page, encoding="utf-8")
    print(f"Wrote {PAGE}")
    if missing := undocumented(page):
        parser.exit(1, "".join(f"{line}\n" for line in missing))


if __name__ == "__main__":
    main()
