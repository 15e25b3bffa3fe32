"""Write an HTML report on how labelled sets differ, and on which labels look wrong."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

from mmdvln.cli.labelled import SET_HELP, add_set_options, claim_outputs, read_sets
from mmdvln.extras import require
from mmdvln.files.writing import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("sets", nargs="+", type=Path, metavar="DIR", help=SET_HELP)
    add("-o", "--out", type=Path, default=Path("report.html"), help="default: report.html")
    add("--csv", type=Path, metavar="FILE", help="also list the suspect labels in a table")
    add_set_options(parser, "accurate")


def run(args: argparse.Namespace) -> int:
    """Inspect. Suspect labels are the report's content, and no failure of the command."""
    require("data", "`mmdvln inspect`", "scipy")
    from mmdvln.workflows.adapt.probe import Probe
    from mmdvln.workflows.audit import inspect_sets
    from mmdvln.workflows.audit.report import findings_table, render, why_unchecked

    sets = read_sets(args, args.sets, args.markup)
    claim_outputs(args, [args.out, args.csv], (face for one in sets for face in one.faces))
    surveys, findings = inspect_sets(sets, Probe(args.model, args.threads, args.detector))
    write_whole(args.out, render(surveys, findings).encode(errors="backslashreplace"))
    if args.csv:
        write_whole(args.csv, findings_table(findings).encode("utf-8-sig", "backslashreplace"))
    for survey in surveys:
        kinds = Counter(one.kind for one in findings if one.set_name == survey.labelled.name)
        found = ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "nothing suspect"
        print(f"{survey.labelled.root}: {len(survey.labelled.faces)} faces; {found}")
        if survey.offsets is None:
            print(f"  The labels were not checked: {why_unchecked(survey)}")
    print(f"Wrote {args.out}")
    return 0
