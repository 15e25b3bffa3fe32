"""The inspection as one HTML page with no scripts, and its findings as a table."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from mmdvln.files.writing import is_formula, path_as_text
from mmdvln.workflows.adapt.learning import MOST_POINTS
from mmdvln.workflows.audit.advice import advise, facing_shares
from mmdvln.workflows.audit.findings import Finding
from mmdvln.workflows.audit.pictures import face_picture, histogram
from mmdvln.workflows.audit.survey import Survey

FORMAT_VERSION = 1
MOST_PICTURES = 200

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 78em; padding: 0 1em }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #ddd; padding: .5em; text-align: left; vertical-align: top }
.wide { overflow-x: auto } .wide td { min-width: 11em }
small { color: #555; display: block; font-weight: normal }
rect { fill: #3b6fb6 } line { stroke: #999 }
text { fill: #555; font-size: 11px; text-anchor: middle }
.cards { display: grid; gap: 1.2em; grid-template-columns: repeat(auto-fill, minmax(224px, 1fr)) }
figure { margin: 0 } figure div { display: flex } figure img { flex: 1; min-width: 0 }
figcaption, td, th, li { overflow-wrap: anywhere } code { color: #555; display: block }
"""
_DEGREES = {-90.0: "-90°", -45.0: "-45°", 0.0: "0°", 45.0: "45°", 90.0: "90°"}
# Each measure's heading, its ticks, and how a value is written.
_MEASURES = {
    "yaw": ("Yaw", _DEGREES, "{:.0f}°"),
    "roll": ("Roll", {at / 2: f"{at / 2:.0f}°" for at in (-80, -40, 0, 40, 80)}, "{:.0f}°"),
    "mouth": ("Mouth opening", {at / 10: f"{at}0%" if at else "0" for at in range(4)}, "{:.0%}"),
    "size": ("Face size", {float(at): str(2**at) for at in (4, 6, 8, 10)}, "{:.0f} px"),
}


def render(surveys: Sequence[Survey], findings: Sequence[Finding]) -> str:
    """The whole page. Every name in it is escaped, and its policy forbids scripts besides."""
    headings = "".join(f"<th>{heading}</th>" for heading, _, _ in _MEASURES.values())
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Labelled faces</title><style>{_STYLE}</style><h1>Labelled faces</h1>",
        "<h2>How the sets differ</h2><p>A model measured every face, so the sets compare whatever "
        "their markups. Positive yaw looks to the image's right. Mouth opening is the gap between "
        "the lips over the face's size.</p>",
        f'<div class="wide"><table id="sets"><tr><th>Set</th>{headings}<th>Looking</th></tr>',
        *map(_set_row, surveys),
        '</table></div><h2>Advice</h2><ul id="advice">',
        *(f"<li>{escape(sentence)}</li>" for sentence in advise(surveys)),
        "</ul><h2>Suspect labels</h2>",
        *_audit(surveys, findings),
        "</html>\n",
    ]
    return "\n".join(parts)


def findings_table(findings: Sequence[Finding]) -> str:
    """CSV, worst first."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["set", "labels", "image", "fault", "severity", "detail", "format_version"])
    for one in findings:
        name = f"'{one.set_name}" if is_formula(one.set_name) else one.set_name
        paths = map(path_as_text, (one.face.source, str(one.face.image)))
        table.writerow([name, *paths, one.kind, f"{one.severity:.4f}", one.detail, FORMAT_VERSION])
    return text.getvalue()


def why_unchecked(survey: Survey) -> str:
    """Why a set's labels could not be held against the model's."""
    dense = survey.markup.num_points > MOST_POINTS
    cause = (
        f"can learn none of over {MOST_POINTS:,} points"
        if dense
        else "has too few faces to learn it"
    )
    return f"the model does not know their markup, and {cause}"


def _set_row(survey: Survey) -> str:
    faces = survey.labelled.faces
    splits = ", ".join(f"{n:,} {split}" for split, n in Counter(f.split for f in faces).items())
    origin = ", model-labelled" if any(face.model_labelled for face in faces) else ""
    about = f"{survey.markup.name}{origin}; {splits}"
    cells = [f"<th>{escape(survey.labelled.name)}<small>{escape(about)}</small></th>"]
    for key, (_, ticks, form) in _MEASURES.items():
        values = survey.measures[key][np.isfinite(survey.measures[key])]
        span = "not measured by this model"
        if len(values):
            span = "90% from {} to {}".format(*map(form.format, np.quantile(values, (0.05, 0.95))))
        chart = histogram(np.log2(values) if key == "size" else values, ticks)
        cells.append(f"<td>{chart}<small>{span}</small></td>")
    looking = "{:.0%} left<br>{:.0%} ahead<br>{:.0%} right".format(*facing_shares(survey))
    return f"<tr>{''.join(cells)}<td>{looking}</td></tr>"


def _audit(surveys: Sequence[Survey], findings: Sequence[Finding]) -> Iterator[str]:
    for survey in surveys:
        if survey.offsets is None:
            yield (
                f"<p>The labels of {escape(survey.labelled.name)} were not checked: "
                f"{why_unchecked(survey)}.</p>"
            )
    if not findings:
        yield "<p>None found.</p>"
        return
    counts = ", ".join(f"{n} {kind}" for kind, n in Counter(f.kind for f in findings).items())
    yield (
        f"<p>Worst first: {counts}. Labels are red and the model's points green, and yellow lines "
        'join the four furthest apart. Look before you change anything.</p><div class="cards">'
    )
    for one in findings[:MOST_PICTURES]:
        shown = [(one.face, one.expected), *([(one.other, None)] if one.other else [])]
        pictures = "".join(
            f'<img src="{face_picture(face, expected)}" alt="{escape(face.image.name)}">'
            for face, expected in shown
        )
        yield (
            f"<figure><div>{pictures}</div><figcaption><b>{one.kind}</b>"
            f"<code>{escape(one.face.source)}</code>{escape(one.detail)}</figcaption></figure>"
        )
    yield "</div>"
    if rest := findings[MOST_PICTURES:]:
        yield f'<h3>{len(rest):,} more</h3><table id="more">'
        for one in rest:
            cells = (f"<td>{escape(text)}</td>" for text in (one.kind, one.face.source, one.detail))
            yield f"<tr>{''.join(cells)}</tr>"
        yield "</table>"
