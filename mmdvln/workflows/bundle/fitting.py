"""From a candidate to its points and their quality."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx

from mmdvln.runtime import locator as settling
from mmdvln.runtime.detection.finding import HOPELESS, RETRY, UPRIGHT
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.query import POWERS, TURNS
from mmdvln.workflows.bundle import pixels
from mmdvln.workflows.bundle.placing import UNIT, Place, placement
from mmdvln.workflows.bundle.tracing import (
    Value,
    arange,
    call,
    choose,
    constant,
    descending,
    einsum,
    join,
    loop,
    op,
    stack,
)

_GREY = np.array([[3735, 19235, 9798]]) / 2**15  # OpenCV's shares of blue, green and red


class Fit(NamedTuple):
    """An ``Estimate``. A model without a depth gives zeros, and one without a quality gives 1."""

    points: Value
    scores: Value
    depth: Value
    quality: Value


@dataclass(frozen=True)
class Fitter:
    """Runs a ``locator``'s ``network``. ``to_bgr`` picks an image's channels in that order."""

    network: onnx.ModelProto
    locator: Locator
    to_bgr: Sequence[int]

    def candidate(
        self, image: Value, start: Place, score: Value, threshold: Any
    ) -> tuple[Fit, Value]:
        """``Finder._settle``, and the place of its last crop."""
        fit, crop = self._settle(image, start, HOPELESS * (score < threshold).to(np.float64))

        def upside_down() -> Sequence[Value]:
            turned = start._replace(cos=-start.cos, sin=-start.sin)
            other, its_crop = self._settle(image, turned, constant(HOPELESS))
            better = self.trust(other) >= UPRIGHT
            return choose(better, lambda: [*other, its_crop], lambda: [*fit, crop])

        retry = (score >= RETRY * threshold) & (self.trust(fit) < UPRIGHT)
        *chosen, last_crop = choose(retry, upside_down, lambda: [*fit, crop])
        return Fit(*chosen), last_crop

    def trust(self, fit: Fit) -> Value:
        """``Query.trust``."""
        return op("Min", self.scored_quality(fit), fit.quality)

    def _settle(self, image: Value, start: Place, hopeless: Value) -> tuple[Fit, Value]:
        """``Locator.settle``, and the place of its last crop."""
        query = self.locator.query

        def one_pass(
            _: Value, row: Value, rows: Value, answers: Value, *__: Value
        ) -> Sequence[Any]:
            fit = self._once(image, current := Place.of(row))
            place = placement(query, fit.points)
            go_on = start.near(place, settling.REACH) & ~place.near(current, *settling.SETTLED)
            go_on &= self.trust(fit) >= hopeless
            history = join(rows, row.expand(0)), join(answers, fit.points.expand(0))
            return go_on, stack(*place), *history, *fit

        nothing = [constant(np.zeros(shape)) for shape in [(0, 5), (0, len(query.rows), 2)]]
        carried = [stack(*start), *nothing, *(constant(0) for _ in Fit._fields)]
        row, rows, answers, *last = loop(one_pass, carried, settling.MOST_PASSES)
        fit, final = Fit(*last), Place.of(row)
        agreed = abs(answers - fit.points).reduce("Mean", 1, 2) < settling.AGREED * final.side
        is_last = arange(rows.length()) >= rows.length() - 1
        blended = is_last | (agreed & final.near(Place.of(rows), *settling.FAIR))
        return fit._replace(points=answers.keep(blended).reduce("Mean", 0)), rows.take(-1)

    def mesh(self, image: Value, place: Place) -> tuple[Value, Value]:
        """``Locator._mesh``, as points and depths."""
        assert self.locator.mesh_rows is not None
        inputs, matrix = self._cropped(image, place)
        found = self._read(inputs, self.locator.mesh_rows)
        return self._in_image(found["points"], found["depth"], matrix, place)

    def better_half(self, fit: Fit) -> Value:
        """``Query._better_half``."""
        scores, count = fit.scores.take(self.locator.query.scored), len(self.locator.query.scored)
        better = scores.take(descending(scores, count - count // 2)).reduce("Mean", 0)
        return op("Min", op("Max", better, 0), 1)

    def scored_quality(self, fit: Fit) -> Value:
        """``Query._scored_quality``."""
        query, better = self.locator.query, self.better_half(fit)
        if not query.guided:
            return better
        axis, nose = ((query.turn_weights @ fit.points).take(row) for row in (0, 1))
        turn = abs(nose @ [[0, -1], [1, 0]] @ axis) / op("Max", axis @ axis, 1e-12)
        share = op("Min", op("Max", (turn - TURNS[0]) / (TURNS[1] - TURNS[0]), 0), 1)
        return op("Pow", better, POWERS[0] + share * (POWERS[1] - POWERS[0]))

    def _once(self, image: Value, place: Place) -> Fit:
        """``Locator.once``."""
        query, info = self.locator.query, self.locator.model.info
        inputs, matrix = self._cropped(image, place)
        found = self._read_sides(inputs) if self.locator.mirrors else self._read(inputs, query.rows)
        points, scores = found["points"], found["scores"]
        depth = found["depth"] if query.has_depth else 0 * scores
        points, depth = self._in_image(points, depth, matrix, place)
        quality = found["quality"].to(np.float64) if info.quality else constant(1)
        return Fit(points, scores.to(np.float64), depth, quality)

    def _cropped(self, image: Value, place: Place) -> tuple[Value, Value]:
        """The network's input, and the crop's matrix."""
        cropper, plain = self.locator.query.cropper, bool(self.locator.model.info.affine)
        matrix = place.matrix(cropper.matrix(UNIT))
        return self._normalised(pixels.crop(image, matrix, cropper.size, plain)), matrix

    def _in_image(
        self, points: Value, depth: Value, matrix: Value, place: Place
    ) -> tuple[Value, Value]:
        cropper = self.locator.query.cropper
        in_crop = (points * list(cropper.size)).to(np.float64)
        points = einsum("ki,ji->kj", in_crop, matrix.cut([0], [2], [1])) + matrix.take(2, 1)
        return points, depth.to(np.float64) * (place.side * cropper.width(UNIT))

    def _normalised(self, planes: Value) -> Value:
        """``Model.run``'s input."""
        info = self.locator.model.info
        planes = planes.take(self.to_bgr[:: -1 if info.colour == "rgb" else 1])
        if info.colour == "grey":
            grey = op("Floor", _GREY @ planes.reshape(3, -1) + 0.5)
            planes = grey.reshape(1, *self.locator.query.cropper.size[::-1])
        mean, std = (np.reshape(values, (-1, 1, 1)) for values in (info.mean, info.std))
        return ((planes.to(np.float64) - mean) / std).to(np.float32).expand(0)

    def _read(self, inputs: Value, rows: np.ndarray) -> dict[str, Value]:
        found = call(self.network, input=inputs, rows=constant(rows, np.int64))
        return {name: found[name].take(0) for name in self.locator.model.info.outputs}

    def _read_sides(self, inputs: Value) -> dict[str, Value]:
        """``Locator.read`` for a one-sided markup.

        Both passes are turns of one loop. Before 1.19, ONNX Runtime mixes up the tensors of two
        int8 networks if one lies in a branch of the other's graph.
        """
        query, info = self.locator.query, self.locator.model.info
        count, width, rows = query.count, query.cropper.size[0], len(query.rows)

        def one_pass(_: Value, inputs: Value, *tables: Value) -> Sequence[Any]:
            found = self._read(inputs, query.rows)
            tables = tuple(map(join, tables, (one.expand(0) for one in found.values())))
            return found["mirror"] > 0.5, inputs.take(np.arange(width)[::-1], 3), *tables

        shapes = {"points": (0, rows, 2), "scores": (0, rows), "depth": (0, rows)}
        nothing = [constant(np.zeros(shapes.get(name, 0)), np.float32) for name in info.outputs]
        tables = dict(zip(info.outputs, loop(one_pass, [inputs, *nothing], 2)[1:], strict=True))
        found = {name: table.take(0) for name, table in tables.items()}
        plain = found["points"], found["scores"]

        def mirrored() -> list[Value]:
            flip = list(query.markup.flip or range(count))
            points, scores = (tables[name].take(1).take(flip) for name in ("points", "scores"))
            shift = np.add((1 - 1 / width, 0), info.mirror_offsets.get(query.markup.name, 0))
            guides = (one.cut([count], [rows], [0]) for one in plain)
            return list(map(join, (points * [-1, 1] + shift, scores), guides))

        found["points"], found["scores"] = choose(found["mirror"] > 0.5, mirrored, lambda: plain)
        return found
