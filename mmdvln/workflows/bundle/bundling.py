"""The whole graph, and what it says of itself."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx

from mmdvln.markups.canonical import BLENDSHAPES
from mmdvln.runtime.detection.finding import CANDIDATE, FIT_WEIGHT, KEEP, POWER
from mmdvln.runtime.detection.network import SHIPPED_DETECTOR
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.workflows.bundle import eyes, heads
from mmdvln.workflows.bundle.fitting import Fitter
from mmdvln.workflows.bundle.placing import Place, placement
from mmdvln.workflows.bundle.scanning import SCORE, Scanner, appended, largest_first, no_rows
from mmdvln.workflows.bundle.tracing import (
    OPSET,
    Value,
    choose,
    constant,
    join,
    loop,
    op,
    stack,
    trace,
)

METADATA_KEY = "mmdvln_bundle"
FORMAT_VERSION = 1

# A face's row goes on with its quality, whether it has a gaze, its last crop's place, and its
# points, scores and depth.
_QUALITY, _LOOKS, _CROP, _POINTS = SCORE + 1, SCORE + 2, SCORE + 3, SCORE + 8


def bundle(
    find: Landmarker, markup: str | None = None, video: bool = False, also: Collection[str] = ()
) -> bytes:
    """One ONNX file that gives a ``Landmarker``'s faces, with its options and our own detector.

    Args:
        video: Whether it also takes ``previous``, the last frame's ``placements``.
        also: Further outputs, out of ``blendshapes``, ``transform`` and ``gaze``.
    """
    locator, options = find.locator(markup), find.detector
    query, path = locator.query, locator.model.path
    if not query.is_face:
        raise ValueError(f"{path}: {query.markup.name} is not a markup of faces, so it needs boxes")
    locator.require(also)
    network, detector = (
        onnx.load_from_string(one.read_bytes()) for one in (path, SHIPPED_DETECTOR)
    )
    if (opset := {one.domain: one.version for one in network.opset_import}.get("")) != OPSET:
        raise ValueError(f"{path} has opset {opset}, not {OPSET}; export it with `mmdvln export`")
    to_bgr = (2, 1, 0) if find.channels == "rgb" else (0, 1, 2)
    scanner, fitter = Scanner(detector, to_bgr), Fitter(network, locator, to_bgr)

    def faces(image: Value, previous: Value | None = None) -> dict[str, Any]:
        def search() -> list[Value]:
            return [scanner.search(image, CANDIDATE * options.threshold, options.min_face)]

        threshold: Any = options.threshold
        if previous is None:
            (candidates,) = search()
        else:
            following, places = previous.length() > 0, previous.to(np.float64)
            (candidates,) = choose(following, lambda: [scanner.follow(image, places)], search)
            threshold = threshold * (1 + (KEEP - 1) * following.to(np.float64))
        rows = _fit_each(fitter, image, candidates, threshold, options.max_faces, "gaze" in also)
        rows = largest_first(rows)
        outputs = _outputs(rows, query.count, query.has_depth)
        return outputs | (_measures(fitter, image, rows, also) if also else {})

    inputs: dict[str, Any] = {"image": (np.uint8, ["height", "width", 3])}
    model = trace(faces, inputs | ({"previous": (np.float32, ["known", 4])} if video else {}))
    about = {
        "format_version": FORMAT_VERSION,
        "name": find.info.name,
        "licence": find.info.licence,
        "detector_licence": {one.key: one.value for one in detector.metadata_props}["licence"],
        "channels": find.channels,
        "markup": query.markup.to_dict(),
        "field_of_view": find.field_of_view,
        "blendshapes": BLENDSHAPES,
    }
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(about, separators=(",", ":"))})
    return model.SerializeToString()


def _fit_each(
    fitter: Fitter, image: Value, candidates: Value, threshold: Any, most: int | None, gaze: bool
) -> Value:
    """``Finder.fit``: a row for each face."""
    query, learned = fitter.locator.query, fitter.locator.model.info.quality

    def fit_one(index: Value, rows: Value) -> Sequence[Any]:
        candidate = candidates.take(index)
        fit, crop = fitter.candidate(image, Place.of(candidate), candidate.take(SCORE), threshold)
        place, scored = placement(query, fit.points), fitter.scored_quality(fit)
        trust = op("Min", scored, fit.quality)
        score = op("Pow", (1 - FIT_WEIGHT) * candidate.take(SCORE) + FIT_WEIGHT * trust, POWER)
        own = (one.cut([0], [query.count], [0]).reshape(-1) for one in fit[:3])
        looks: Any = 0
        if gaze and query.outlines.eyes:
            looks = eyes.are_open(query.outlines.eyes, fit, fitter.better_half(fit)).to(np.float64)
        row = join(stack(*place, score, fit.quality if learned else scored, looks), crop, *own)
        rows = appended(rows, row, (score >= threshold) & ~place.same_face(Place.of(rows)).any())
        return most is None or rows.length() < most, rows

    return loop(fit_one, [no_rows(_POINTS + 4 * query.count)], candidates.length())[0]


def _measures(fitter: Fitter, image: Value, rows: Value, names: Collection[str]) -> dict[str, Any]:
    """The outputs that follow from each face's mesh."""
    locator, chosen = fitter.locator, [name for name in heads.MEASURES if name in names]
    count, shapes = locator.query.count, [heads.MEASURES[name][1] for name in chosen]

    def measure(index: Value, *tables: Value) -> Sequence[Any]:
        row = rows.take(index)
        if locator.query.is_mesh:
            points = row.cut([_POINTS], [_POINTS + 2 * count], [0]).reshape(count, 2)
            depth = row.cut([_POINTS + 3 * count], [_POINTS + 4 * count], [0])
        else:
            points, depth = fitter.mesh(image, Place.of(row.cut([_CROP], [_POINTS], [0])))
        head = heads.place_head(points, depth, image, locator.field_of_view)
        values = {name: heads.MEASURES[name][0](head).to(np.float32) for name in chosen}
        if "gaze" in values:
            values["gaze"] = op("Where", row.take(_LOOKS) > 0, values["gaze"], np.nan)
        return True, *map(join, tables, (value.expand(0) for value in values.values()))

    nothing = [constant(np.zeros((0, *shape)), np.float32) for shape in shapes]
    tables = zip(chosen, loop(measure, nothing, rows.length()), shapes, strict=True)
    return {name: (table, ["faces", *shape]) for name, table, shape in tables}


def _outputs(rows: Value, count: int, has_depth: bool) -> dict[str, Any]:
    place, table = Place.of(rows), rows.to(np.float32)
    ends = (_POINTS + count * np.array([0, 2, 3, 4])).tolist()
    points, scores, depth = (table.cut([ends[i]], [ends[i + 1]], [1]) for i in range(3))
    placements = stack(*(one.to(np.float32) for one in place[:3]), place.degrees)
    return {
        "points": (points.reshape(0, count, 2), ["faces", count, 2]),
        "scores": (scores, ["faces", count]),
        "quality": (table.take(_QUALITY, 1), ["faces"]),
        **({"depth": (depth, ["faces", count])} if has_depth else {}),
        "detector_scores": (table.take(SCORE, 1), ["faces"]),
        "placements": (placements, ["faces", 4]),
    }
