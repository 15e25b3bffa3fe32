"""One face's landmarks, and what follows from them."""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from mmdvln import geometry
from mmdvln.labels.face import ON_REQUEST
from mmdvln.markups import Markup
from mmdvln.media import as_bgr
from mmdvln.runtime.clarity import clarity_of
from mmdvln.runtime.head.blendshapes import blendshapes_of
from mmdvln.runtime.head.gaze import Gaze, gaze_of
from mmdvln.runtime.head.placing import Head, place_head
from mmdvln.runtime.openings import EyeOpening, Eyes
from mmdvln.runtime.pose import Pose
from mmdvln.runtime.query import Estimate, Query, View

FRONT_DEGREES = 30.0

# Where recognition networks expect the eyes, nose tip and mouth corners in a 112 px crop.
TEMPLATE = (
    (38.2946, 51.6963),
    (73.5318, 51.5014),
    (56.0252, 71.7366),
    (41.5493, 92.3655),
    (70.7299, 92.2041),
)


class Face:
    """A face that a ``Landmarker`` or a ``Tracker`` found.

    It keeps the network's small crop, and no reference to the image. ``blendshapes``, ``transform``
    and ``gaze`` are worked out from that when they are first read, and need a model with the mesh.

    Attributes:
        points: (K, 2) in pixels of the upright image, with a pixel's centre at the integer.
        scores: (K,), the chance that each point lies within the model's ``score_distance``.
        depth: (K,) in pixels, smaller toward the camera; ``None`` for a markup without it.
        detector_score: In 0..1, from the detector and the fit; ``None`` for a box that you gave.
        id: The number that a ``Tracker`` knows this face by; ``None`` from a ``Landmarker``.
        blinks: How many a ``Tracker`` has counted for this id; otherwise ``None``.
    """

    def __init__(
        self,
        query: Query,
        points: np.ndarray,
        scores: np.ndarray,
        mirror: float | None = None,
        detector_score: float | None = None,
        id: int | None = None,
        blinks: int | None = None,
        eyes_closed: bool | None = None,
        depth: np.ndarray | None = None,
        quality: float | None = None,
        view: View | None = None,
    ) -> None:
        self.points = points[: query.count]
        self.scores = scores[: query.count]
        self.depth = None if depth is None else depth[: query.count]
        self.detector_score = detector_score
        self.id, self.blinks, self._closed = id, blinks, eyes_closed
        self._query, self._fit = query, Estimate(points, scores, mirror, depth, quality)
        self._view = view

    @classmethod
    def of(
        cls, query: Query, fit: Estimate, detector_score: float | None = None, **tracked: Any
    ) -> Face:
        """The face of a fit."""
        return cls(query, detector_score=detector_score, **fit._asdict(), **tracked)

    @property
    def markup(self) -> str:
        """The name of the points' markup."""
        return self._query.markup.name

    @property
    def definition(self) -> Markup:
        """The markup itself, with its parts, lines and flip map."""
        return self._query.markup

    @property
    def box(self) -> np.ndarray:
        """``(x0, y0, x1, y1)``, tight around the points."""
        return geometry.tight_box(self.points)

    @cached_property
    def pose(self) -> Pose | None:
        """Yaw, pitch and roll; ``None`` if no markup of the model has eyes, nose and mouth."""
        return None if self.rotation is None else self._query.angles(self.rotation)

    @cached_property
    def rotation(self) -> np.ndarray | None:
        """The pose as a 3x3 matrix from the head's axes to the image's: right, down and away."""
        return self._query.rotation(self._fit.points, self._fit.scores)

    @cached_property
    def facing(self) -> str | None:
        """``"left"``, ``"right"`` or ``"front"``: the side of the image that the nose points to.

        Without a pose, a profile markup still tells left from right, and others give ``None``.
        """
        if self.rotation is not None:
            yaw = Pose.from_rotation(self.rotation).yaw
            return "front" if abs(yaw) <= FRONT_DEGREES else "right" if yaw > 0 else "left"
        standard = self._query.standard_side
        if standard is not None and self._fit.mirror is not None:
            return "right" if (standard == "left") == (self._fit.mirror > 0.5) else "left"
        if self.definition.profile and (side := self.definition.side(self.points)):
            return "right" if side > 0 else "left"
        return None

    @cached_property
    def quality(self) -> float:
        """From 0 to 1, whether this is a face that was fitted well."""
        return self._query.quality(self._fit)

    @cached_property
    def clarity(self) -> float | None:
        """From 0 to 1, its ``quality`` if it is sharp and well lit. It picks a best frame."""
        return self._view and self.quality * clarity_of(self._view.crop)

    @cached_property
    def blendshapes(self) -> dict[str, float] | None:
        """From each of MediaPipe's 52 names, such as ``"jawOpen"``, to a weight in 0..1."""
        return self._head and blendshapes_of(self._head)

    @property
    def transform(self) -> np.ndarray | None:
        """The 4x4 matrix from the canonical face to the camera's frame, in centimetres."""
        return self._head and self._head.transform.copy()

    @cached_property
    def gaze(self) -> Gaze | None:
        """Its yaw and pitch in the camera's frame; ``None`` while the eyes cannot be seen."""
        return gaze_of(self._head) if self._eyes and not self.eyes_closed and self._head else None

    @cached_property
    def _head(self) -> Head | None:
        if self._view is None:
            return None
        if self._query.is_mesh and self.depth is not None:
            return place_head(np.column_stack([self.points, self.depth]), self._view.camera)
        points = self._view.mesh()
        return None if points is None else place_head(points, self._view.camera)

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds no pixels and no model, so what needs those is worked out now."""
        return vars(self) | {"_head": self._head, "clarity": self.clarity, "_view": None}

    @property
    def eye_opening(self) -> EyeOpening | None:
        """Each eye's height over its width, about 0.3 when open; ``None`` if both are covered."""
        return self._eyes.opening if self._eyes else None

    @property
    def eyes_closed(self) -> bool | None:
        """Whether both eyes are closed; ``None`` if they are covered, as by dark glasses."""
        if self._eyes is None:
            return None
        return self._eyes.closed() if self._closed is None else self._closed

    @cached_property
    def mouth_opening(self) -> float | None:
        """The gap between the lips over the mouth's width; under 0.1 when they touch."""
        return self._query.outlines.measure_mouth(self._fit.points)

    @cached_property
    def _eyes(self) -> Eyes | None:
        return self._query.eyes(self._fit)

    def part(self, name: str) -> np.ndarray:
        """The points of the part ``name``, such as ``"left_eye"``, the subject's own left."""
        parts = self.definition.parts
        if name not in parts:
            choices = f"choose from {', '.join(parts)}" if parts else "it names no parts"
            raise ValueError(f"Markup {self.markup} has no part {name!r}; {choices}")
        return self.points[list(parts[name])]

    def aligned(self, image: Any, size: int = 112) -> np.ndarray:
        """Cut the face out as a square of ``size`` pixels, fitted to the five-point template.

        It is BGR, unless ``image`` is an RGB array.
        """
        if not self._query.guided:
            raise ValueError(
                "An aligned crop needs the eyes, nose and mouth corners, and no markup of this "
                "model defines them (a markup's `five`)"
            )
        if not isinstance(size, int) or size < 1:
            raise ValueError(f"size must be a positive whole number; got {size!r}")
        # As complex numbers, a similarity is one multiplication and one addition.
        found = self._query.five(self._fit.points) @ (1, 1j)
        wanted = ((np.array(TEMPLATE) + 0.5) * size / 112 - 0.5) @ (1, 1j)
        source, target = found - found.mean(), wanted - wanted.mean()
        turn = np.vdot(source, source) / np.vdot(source, target)
        shift = found.mean() - turn * wanted.mean()
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        return geometry.crop(as_bgr(image), matrix, size)

    def crop(self, image: Any, margin: float = 0.25) -> np.ndarray:
        """Cut the square around the face out of ``image``, clipped to it and not resized.

        Args:
            margin: What to add on each side, as a share of the landmark box's longer side.
        """
        if not 0 <= margin < math.inf:
            raise ValueError(f"margin must be 0 or more; got {margin!r}")
        pixels, (x, y, side, _) = as_bgr(image), geometry.Placement.around(self.box)
        size = round(side * (1 + 2 * margin)) + 1
        left, top = (round(centre - (size - 1) / 2) for centre in (x, y))
        return pixels[max(top, 0) : max(top + size, 0), max(left, 0) : max(left + size, 0)].copy()

    def to_dict(self, also: Collection[str] = ()) -> dict[str, Any]:
        """Plain data for JSON, rounded to a thousandth.

        Args:
            also: Any of ``"blendshapes"``, ``"transform"``, ``"gaze"`` and ``"clarity"``.
        """
        if unknown := set(also) - set(ON_REQUEST):
            raise ValueError(f"also is a list out of {', '.join(ON_REQUEST)}; got {unknown}")
        return {
            "id": self.id,
            "markup": self.markup,
            "box": _plain(self.box),
            "detector_score": _plain(self.detector_score),
            "facing": self.facing,
            "pose": _plain(self.pose),
            "quality": _plain(self.quality),
            "eye_opening": _plain(self.eye_opening),
            "mouth_opening": _plain(self.mouth_opening),
            "eyes_closed": self.eyes_closed,
            "blinks": self.blinks,
            **{name: _plain(getattr(self, name)) for name in ON_REQUEST if name in also},
            "points": _plain(self.points),
            "scores": _plain(self.scores),
            **({} if self.depth is None else {"depth": _plain(self.depth)}),
        }

    def __repr__(self) -> str:
        box = ", ".join(f"{value:.0f}" for value in self.box)
        return f"Face({self.markup}, box=({box}){'' if self.id is None else f', id={self.id}'})"


def _plain(values: Any) -> Any:
    """Rounded numbers, under their names if they have any."""
    named = values._asdict() if isinstance(values, tuple) else values  # type: ignore[attr-defined]
    if isinstance(named, dict):
        return dict(zip(named, _plain(list(named.values())), strict=True))
    return None if values is None else np.asarray(values, np.float64).round(3).tolist()
