"""Which rows of a model one markup needs, and what those rows tell about the face."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mmdvln.geometry import Box, Placement, fit_box
from mmdvln.markups import Markup, get_markup, mesh
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.head.placing import Camera
from mmdvln.runtime.learned_pose import learned_rotation
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.runtime.openings import COVERED, Eyes, Outlines
from mmdvln.runtime.pose import ANCHOR_FIVE, ANCHORS, Pose, fit_camera

# Eyes, nose and mouth corners of an upright face, as x + iy about their mean. The nose swings with
# yaw, so it has no say in the roll.
_UPRIGHT = (-0.5 - 0.55j, 0.5 - 0.55j, 0j, -0.4 + 0.55j, 0.4 + 0.55j)
# A markup with fewer points than this does not outline the face.
OUTLINE_POINTS = 20
# Scores fall as a head turns, though the fit is as good. From about 20 degrees of yaw to 55, the
# power to which their mean is raised falls to make up for that. The turn is the nose's distance
# from the line between the eyes and the mouth, over that line's length.
TURNS, POWERS = (0.22, 0.46), (1.0, 0.35)


class View(NamedTuple):
    """What the network was shown of a face, so that it can be asked for more.

    Attributes:
        mesh: Gives the (478, 3) points and depths, or ``None`` if the model has none.
    """

    crop: np.ndarray
    camera: Camera
    mesh: Callable[[], np.ndarray | None]


class Estimate(NamedTuple):
    """A query's (R, 2) points in the image, their scores, and any other outputs of the model."""

    points: np.ndarray
    scores: np.ndarray
    mirror: float | None
    depth: np.ndarray | None = None
    quality: float | None = None
    view: View | None = None

    def copy(self) -> Estimate:
        """The same, with results of its own."""
        depth = None if self.depth is None else self.depth.copy()
        points, scores = self.points.copy(), self.scores.copy()
        return Estimate(points, scores, self.mirror, depth, self.quality, self.view)


class Query:
    """The rows to ask a model for: a markup's points first, then any that guide it.

    The guide gives pose, roll and the five alignment points. It is a few points of the model's
    68-point markup; failing that, the five points of any markup that defines them; or nothing.
    The outlines of the eyes and the lips come the same way, so they measure alike in every markup.
    A markup that is not of faces has neither.

    Attributes:
        framing: The points whose tight box, after any ``framing_fit``, is the next crop's.
        scored: The points whose scores tell the fit's quality.
    """

    def __init__(self, info: ModelInfo, name: str | None = None) -> None:
        self.markup = info.markup(name)
        self.count = self.markup.num_points
        self.is_face = self.markup.name not in info.not_faces
        self.cropper = Cropper(info)
        self.standard_side = info.standardized.get(self.markup.name)
        self.has_depth = self.markup.name in info.depth
        self.is_mesh = self.markup.name == "mesh478" and self.has_depth
        self.irises = list(self.markup.irises)
        self._rows = list(info.rows(name))
        self._anchors: list[int] | None = None
        self._five: list[list[int]] | None = None

        unusable = {*info.standardized, *info.not_faces}
        both_sides = [
            markup
            for markup in (self.markup, *info.markups)
            if self.is_face and markup.name not in unusable and not markup.profile
        ]
        dense = {m.name: m for m in both_sides if m.num_points == 68}
        guide = dense.get("ibug68") or dense.get("merl68")
        if guide is not None:
            self._anchors = self._include(info, guide, ANCHORS)
            self._five = [self._include(info, guide, group) for group in ANCHOR_FIVE]
        elif guide := next((markup for markup in both_sides if markup.five), None):
            self._five = [self._include(info, guide, group) for group in guide.five or ()]
        self.outlines = Outlines.of(
            [*filter(None, map(dense.get, ("ibug68", "merl68"))), *both_sides],
            lambda markup, indices: self._include(info, markup, indices),
        )
        self._pose_fit, self._rigid = info.pose_fit, None
        if info.pose_fit == "mesh" and (found := [m for m in both_sides if m.name == "mesh478"]):
            self._rigid = self._include(info, found[0], mesh.rigid_points())
        self.rows = np.array(self._rows, np.int64)
        self.scored = np.array(self._anchors or range(self.count))

        outlines = self.count >= OUTLINE_POINTS and not self.markup.profile
        guided = self.markup.name in (*info.derived, *info.guide_fits)
        own = self._anchors is None or (outlines and not guided)
        self.framing = np.array(range(self.count) if own else self._anchors)
        fit = info.box_fits.get(self.markup.name)
        self.box_fit = fit if self.is_face else None  # For the boxes that a caller gives.
        self.framing_fit = fit if own else info.guide_fits.get(self.markup.name)

    @property
    def guided(self) -> bool:
        """Whether pose, roll and the five points can be told."""
        return self._five is not None

    def five(self, points: np.ndarray) -> np.ndarray:
        """The eyes, nose tip and mouth corners among a guided query's (R, 2) points."""
        return self._five_weights @ points

    def placement(self, points: np.ndarray) -> Placement:
        """The upright square that is tight around a face's (R, 2) points."""
        plane = np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]
        angle = cmath.phase(self.roll_weights.dot(plane)) if self.guided else 0.0
        turn = cmath.rect(1, angle)
        upright = plane.take(self.framing) / turn
        xs, ys = upright.real.tolist(), upright.imag.tolist()
        u, v, side, _ = self.cropper.place(self.untight((min(xs), min(ys), max(xs), max(ys))))
        centre = complex(u, v) * turn
        return Placement(centre.real, centre.imag, max(side, 1.0), math.degrees(angle))

    def untight(self, box: Box) -> Box:
        """The box that the network expects, from the tight box of the points that outline it."""
        if not self.framing_fit:
            return box
        fitted_box = fit_box(box, self.framing_fit)
        if not self.is_face:  # The fit is the usual one, and an outstretched arm is not usual.
            x, y, side, _ = self.cropper.place(fitted_box)
            half = max(side, self.cropper.place(box).side) / 2
            return [x - half, y - half, x + half, y + half]
        return fitted_box

    def confidence(self, fit: Estimate) -> float:
        """How sure the model is of a face: the lower of its learned quality and its scores'.

        Each lets through some false faces that the other stops.
        """
        scored = self._better_half(fit)
        return scored if fit.quality is None else min(scored, fit.quality)

    def quality(self, fit: Estimate) -> float:
        """From 0 to 1, whether this is a face that was fitted well."""
        return self._scored_quality(fit) if fit.quality is None else fit.quality

    def trust(self, fit: Estimate) -> float:
        """``confidence``, with the allowance for a turned head."""
        scored = self._scored_quality(fit)
        return scored if fit.quality is None else min(scored, fit.quality)

    def uncovered(self, fit: Estimate) -> float:
        """The share of the points that nothing seems to cover."""
        return np.count_nonzero(fit.scores >= COVERED * self._better_half(fit)) / fit.scores.size

    def eyes(self, fit: Estimate) -> Eyes | None:
        """How far they are open; ``None`` if they are covered, or no markup outlines them."""
        return self.outlines.measure_eyes(fit.points, fit.scores, self._better_half(fit))

    def rotation(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
        """The head's 3x3 rotation; ``None`` without a guide."""
        if self._rigid is not None:
            shape = mesh.mean_shape()[list(mesh.rigid_points())]
            return fit_camera(shape, points[self._rigid], np.ones(len(shape)))[0]
        if self._pose_fit == "measured" and self._anchors is not None:
            return learned_rotation(points[self._anchors])
        if self._pose_fit == "mesh":
            shape, groups = mesh.mean_shape(), get_markup("mesh478").five or ()
        else:
            shape, groups = fitted("pose_shape"), ANCHOR_FIVE
        if self._anchors is not None and self._pose_fit != "mesh":
            shape, points = shape[list(ANCHORS)], points[self._anchors]
            weights = fitted("pose_weights")[list(ANCHORS)] * (scores[self._anchors] + 0.02)
        elif self.guided:
            shape = np.array([shape[list(group)].mean(axis=0) for group in groups])
            points, weights = self.five(points), self.five(scores) + 0.02
        else:
            return None
        return fit_camera(shape, points, weights)[0]

    def angles(self, rotation: np.ndarray) -> Pose:
        """A rotation's angles, in the order that goes with the model."""
        return Pose.as_measured(rotation) if self._pose_fit else Pose.from_rotation(rotation)

    def _better_half(self, fit: Estimate) -> float:
        """The mean of the better half of the scores, as a profile hides half."""
        own = sorted(fit.scores.take(self.scored).tolist())
        return min(max(fmean(own[len(own) // 2 :]), 0.0), 1.0)  # A heatmap's can pass 1.

    def _scored_quality(self, fit: Estimate) -> float:
        """That mean, raised for a turned head."""
        turn = 0.0
        if self.guided:
            axis, nose = (complex(*pair) for pair in (self.turn_weights @ fit.points).tolist())
            turn = abs((nose / axis).imag) if axis else 0.0
        return self._better_half(fit) ** float(np.interp(turn, TURNS, POWERS))

    @cached_property
    def _five_weights(self) -> np.ndarray:
        weights = np.zeros((5, len(self.rows)))
        for row, group in zip(weights, self._five or (), strict=True):
            row[group] = 1 / len(group)
        return weights

    @cached_property
    def roll_weights(self) -> np.ndarray:
        """Complex (R,): their product with the points as x + iy has the roll as its angle."""
        # In profile the eyes coincide, and the line from eyes to mouth decides alone.
        return np.conj(_UPRIGHT) @ self._five_weights

    @cached_property
    def turn_weights(self) -> np.ndarray:
        """(2, R): from the points, the lines from between the eyes to the mouth and to the nose."""
        return np.array([[-0.5, -0.5, 0, 0.5, 0.5], [-0.5, -0.5, 1, 0, 0]]) @ self._five_weights

    def _include(self, info: ModelInfo, markup: Markup, indices: Sequence[int]) -> list[int]:
        """Ask for some of a markup's points too, and return their places in the answer."""
        table = info.rows(markup.name)
        wanted = [table[index] for index in indices]
        self._rows += [row for row in wanted if row not in self._rows]
        return [self._rows.index(row) for row in wanted]
