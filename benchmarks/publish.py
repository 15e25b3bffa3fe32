"""Run the benchmarks on the shipped files and the test faces, and rewrite the docs' tables."""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.peers import LANDMARKER
from mmdvln.files.writing import write_whole
from mmdvln.runtime import fitted
from mmdvln.runtime.detection.network import SHIPPED_DETECTOR
from mmdvln.runtime.head import blendshapes
from mmdvln.runtime.model import SHIPPED, WEIGHTS

ROOT = Path(__file__).parents[1]
README, PAGE = ROOT / "README.md", ROOT / "docs" / "benchmarks.md"
DOCS = README, PAGE, WEIGHTS / "MODEL_CARD.md"
OPTIONS = {"robustness": ["--limit", "200"]}
HEADLINE = "headline.all"

# In a doc, a comment names a benchmark's table and the files that were measured. The table follows.
_IN_DOC = re.compile(r"^<!-- (\w+\.\w+) (\w+) -->\n((?:.+\n)*)", re.MULTILINE)
_PRINTED = re.compile(r"^<!-- (\w+) -->\n((?:.+\n)*)", re.MULTILINE)


def digest() -> str:
    """What the shipped files are known by."""
    files = [*(WEIGHTS / f"{name}.onnx" for name in SHIPPED), SHIPPED_DETECTOR]
    files += [blendshapes.PATH, fitted.PATH]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]


def marked(path: Path) -> dict[str, tuple[str, str]]:
    """A doc's tables by name, each with the digest that it was measured under."""
    found = _IN_DOC.findall(path.read_text(encoding="utf-8"))
    return {name: (files, table) for name, files, table in found}


def printed(benchmark: str, output: str) -> dict[str, str]:
    """The tables in what a benchmark printed, by their names in the docs."""
    return {f"{benchmark}.{key}": table for key, table in _PRINTED.findall(output)}


def rewrite(path: Path, tables: Mapping[str, str]) -> None:
    """Put in a doc those of the tables that it names."""

    def replace(match: re.Match[str]) -> str:
        name = match[1]
        return f"<!-- {name} {digest()} -->\n{tables[name]}" if name in tables else match[0]

    write_whole(path, _IN_DOC.sub(replace, path.read_text(encoding="utf-8")).encode())


def headline() -> Iterator[list[str]]:
    """The README's rows, from the tables of the benchmarks' page."""
    tables = {name: table for name, (_, table) in marked(PAGE).items()}

    def cell(name: str, row: str, column: str) -> str:
        header, _, *rows = (line.strip("| ").split(" | ") for line in tables[name].splitlines())
        header = [""] * (len(rows[0]) - len(header)) + header
        found = [cells for cells in rows if cells[0].partition(",")[0] == row]
        return found[0][header.index(column)].partition(" ±")[0] if found else ""

    yield ["", "One face", "640 px photo", "300-W", "Inter-ocular", "MERL-RAV", "Faces answered"]
    yield ["---"] * 7
    for row in (*(f"`{name}`" for name in SHIPPED), "dlib", LANDMARKER):
        speeds = [cell(f"speed.{case}", row, "Speed over dlib") for case in ("face", "photo")]
        columns = "full", "full, inter-ocular", "all", "Faces"
        yield [row, *speeds, *(cell("accuracy.peers", row, column) for column in columns)]


def main() -> None:
    names = [name for path in DOCS for name in marked(path) if name != HEADLINE]
    known = list(dict.fromkeys(name.partition(".")[0] for name in names))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=known, help="default: all")
    args = parser.parse_args()
    for benchmark in args.only:
        command = [sys.executable, "-m", f"benchmarks.{benchmark}", "--split", "test"]
        command += OPTIONS.get(benchmark, [])
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        if done.returncode:
            parser.exit(2, f"benchmarks.{benchmark} failed, and its tables stay as they were\n")
        for path in DOCS:
            rewrite(path, printed(benchmark, done.stdout))
    if all(marked(PAGE)[name][0] == digest() for name in ("speed.face", "accuracy.peers")):
        rewrite(README, {HEADLINE: "".join(f"| {' | '.join(row)} |\n" for row in headline())})


if __name__ == "__main__":
    main()
