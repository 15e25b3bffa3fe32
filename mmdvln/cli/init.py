"""Write a markup file and a training config for folders of labelled faces."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from mmdvln.cli.labelled import SET_HELP, add_set_options, claim_outputs, read_sets, runs
from mmdvln.cli.pictures import encoded
from mmdvln.extras import require
from mmdvln.files.writing import holding, write_together
from mmdvln.markups import Markup, get_markup, markup_names, suggest_markups

if TYPE_CHECKING:
    from mmdvln.labels.sets import LabelledSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("sets", nargs="+", type=Path, metavar="DIR", help=SET_HELP)
    add("-o", "--out", type=Path, default=Path(), help="a folder, or the config's .py; default: .")
    add("--name", nargs="+", help="each set's markup, or one for all; default: the folders' names")
    add_set_options(parser)


def run(args: argparse.Namespace) -> int:
    """Describe each markup, draw it, and write the config."""
    require("data", "`mmdvln init`", "scipy")
    from mmdvln.labels.output import markup_text
    from mmdvln.workflows.adapt.describing import describe_markup
    from mmdvln.workflows.adapt.probe import Probe
    from mmdvln.workflows.adapt.project import Plan, config_text, draw_flip

    sets = read_sets(args, args.sets, args.markup)
    names = _names(sets, args.name)
    config = args.out if args.out.suffix == ".py" else args.out / f"{names[0]}.py"
    files = {
        n: [config.with_name(f"{n}.{end}") for end in ("markup.json", "flip.png")] for n in names
    }
    outputs = [config, *(path for pair in files.values() for path in pair)]
    with holding(outputs):
        claim_outputs(args, outputs, (face for one in sets for face in one.faces))
        probe, fits, markups = Probe(args.model, args.threads, args.detector), {}, {}
        contents: dict[Path, bytes] = {}
        for name, (markup_file, chart) in files.items():
            own = (one for one, n in zip(sets, names, strict=True) if n == name)
            faces = [face for one in own for face in one.learnable]
            fits[name] = probe.box_fit(faces)
            description = describe_markup(faces, name, probe, fits[name])
            markups[name] = description.markup
            contents[markup_file] = markup_text(description.markup).encode()
            contents[chart] = encoded(chart, draw_flip(description))
        plans = [Plan(one, n, files[n][0], fits[n]) for one, n in zip(sets, names, strict=True)]
        text = config_text(plans, config, args.images, args.skip_broken, probe.info.name)
        write_together({**contents, config: text.encode()}, args.overwrite)
    for name, (markup_file, chart) in files.items():
        print(f"{markup_file}: {_summary(markups[name])} Check it in {chart}.")
    print(f"Wrote {config}. Train with: mmdvln train {config}")
    return 0


def _names(sets: list[LabelledSet], given: list[str] | None) -> list[str]:
    """Each set's markup's name. Sets that get the same one share a markup."""
    if given and len(given) not in (1, len(sets)):
        raise ValueError(f"--name takes one name, or one for each of the {len(sets)} sets")
    names = given * (len(sets) // len(given)) if given else list(map(_own_name, sets))
    owners: dict[str, LabelledSet] = {}
    for name, labelled in zip(names, sets, strict=True):
        Markup(name, 1)  # checks the name
        if name in markup_names() and labelled.markup.name != name:
            raise ValueError(f"{name} is a built-in markup; if the labels follow it, use --markup")
        other = owners.setdefault(name, labelled)
        if other.markup != labelled.markup:
            raise ValueError(
                f"{other.root} has {other.markup} and {labelled.root} has {labelled.markup}, so "
                f"they cannot both be {name}; give each a name with --name"
            )
    return names


def _own_name(labelled: LabelledSet) -> str:
    if not labelled.markup.anonymous:
        return labelled.markup.name
    name = (
        labelled.name.replace(labelled.root.suffix, "")
        if labelled.root.is_file()
        else labelled.name
    )
    name = re.sub(r"[^\w-]+", "_", name)[:60] or "mine"
    return f"{name}_own" if name in markup_names() else name


def _summary(markup: Markup) -> str:
    from mmdvln.workflows.adapt.symmetry import MOST_ASSIGNED

    points = f"{markup.num_points} points"
    if markup.profile:
        return f"{points} on a profile, which keep their numbers in a mirror."
    if markup.flip is None and markup.num_points > MOST_ASSIGNED:
        return f'{points}, too dense to tell their twins. To mirror these faces, add a "flip".'
    if markup.flip is None:
        return f"{points}, which are not symmetric, so these faces will not be mirrored."
    middle = [index for index, twin in enumerate(markup.flip) if index == twin]
    pairs = f"{(markup.num_points - len(middle)) // 2} mirror pairs"
    alike = [n for n in suggest_markups(markup.num_points) if get_markup(n).flip == markup.flip]
    hint = (
        f" That is the map of {' and '.join(alike)}." if alike and markup.name not in alike else ""
    )
    return f"{points}: {pairs}, and on the midline {runs(middle) or 'none'}.{hint}"
