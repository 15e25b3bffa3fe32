"""What each point of a landmark scheme means."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.files.reading import check_version

FORMAT_VERSION = 1
MAX_POINTS = 10_000
NAME_PATTERN = r"[\w-]{1,64}"

Indices = tuple[int, ...]


class SidePoints(NamedTuple):
    """Four groups of points whose means tell which way a face is turned.

    ``top`` and ``bottom`` give the face's own vertical; ``front`` (the nose) is compared with
    ``back`` (the jaw) across it. In a symmetric markup each group is its own mirror image.
    """

    top: Indices
    bottom: Indices
    front: Indices
    back: Indices


@dataclass(frozen=True, repr=False)
class Markup:
    """A landmark scheme. Indices are 0-based, and sequences are stored as tuples.

    Attributes:
        name: Letters, digits, ``_`` and ``-``. It keys a model's regressors.
        num_points: The number of points, K.
        flip: ``mirrored[i]`` comes from ``points[flip[i]]``. The identity for a profile markup;
            ``None`` when it is unknown, and such faces cannot be mirrored.
        profile: Whether the points cover one side of the face, whichever is seen.
        parts: Named groups of points, from the subject's own left and right.
        lines: Polylines to draw. A closed one repeats its first point.
        pupils: Two groups whose means are the eye centres, the image's left one first.
        eye_corners: The outer eye corners, the image's left one first.
        inner: The points inside the face's outline, without the inner mouth corners.
        five: Five groups whose means are the points of the usual recognition template: the
            image's left and right eye, the nose tip, the image's left and right mouth corner.
        side_points: The ``top``, ``bottom``, ``front`` and ``back`` groups that tell its side.
        triangles: A surface through the points. Each is clockwise on a face seen from the front.
    """

    name: str
    num_points: int
    flip: Indices | None = None
    profile: bool = False
    parts: Mapping[str, Indices] = field(default_factory=dict, hash=False)
    lines: tuple[Indices, ...] = ()
    pupils: tuple[Indices, ...] | None = None
    eye_corners: Indices | None = None
    inner: Indices | None = None
    five: tuple[Indices, ...] | None = None
    side_points: SidePoints | None = None
    triangles: tuple[Indices, ...] = field(default=(), hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(NAME_PATTERN, self.name):
            raise ValueError(f"A markup's name is 1 to 64 letters, digits, _ or -: {self.name!r}")
        if not _is_integer(self.num_points) or not 1 <= self.num_points <= MAX_POINTS:
            raise self._error(
                f"num_points must be a number from 1 to {MAX_POINTS}, not {self.num_points!r}"
            )
        if not isinstance(self.profile, bool):
            raise self._error(f"profile must be true or false, not {self.profile!r}")
        if not isinstance(self.parts, Mapping) or not all(isinstance(k, str) for k in self.parts):
            raise self._error("parts must map names to lists of point indices")

        parts = {key: self._indices(f"parts[{key!r}]", part) for key, part in self.parts.items()}
        checked: dict[str, Any] = {
            "num_points": int(self.num_points),
            "parts": MappingProxyType(parts),
            "lines": self._groups("lines", self.lines),
            "triangles": self._groups("triangles", self.triangles, length=3),
        }
        for key, length in (("flip", checked["num_points"]), ("eye_corners", 2), ("inner", None)):
            if getattr(self, key) is not None:
                checked[key] = self._indices(key, getattr(self, key), length)
        for key, count in (("pupils", 2), ("five", 5)):
            if getattr(self, key) is not None:
                checked[key] = self._groups(key, getattr(self, key), count)
        if self.side_points is not None:
            checked["side_points"] = SidePoints(*self._groups("side_points", self.side_points, 4))
        for key, value in checked.items():
            object.__setattr__(self, key, value)
        self._check_flip()

    @property
    def anonymous(self) -> bool:
        """Whether this is a reader's stand-in, such as ``custom68``, which holds only a count."""
        return self == Markup(f"custom{self.num_points}", self.num_points)

    @property
    def irises(self) -> Indices:
        """The points of the parts whose names end in ``iris`` or ``pupil``."""
        parts = (part for name, part in self.parts.items() if name.endswith(("iris", "pupil")))
        return sum(parts, ())

    def side(self, points: ArrayLike) -> float:
        """Tell which way a face is turned: positive when the nose points to the image's right.

        The value is the nose's sideways offset from the jaw, in units of the face's height. Roll,
        position and size do not change it, and a mirror changes its sign. NaN points are left
        out. It is 0.0 when the side cannot be told, from too few points or no ``side_points``.

        Args:
            points: ``(K, 2)``.
        """
        xy = np.asarray(points, dtype=np.float64)
        if xy.shape != (self.num_points, 2):
            raise self._error(f"expected points of shape ({self.num_points}, 2), not {xy.shape}")
        known = np.isfinite(xy).all(axis=1)
        weights = self._side_weights[:, known]
        counts = weights.sum(axis=1, keepdims=True)
        if not counts.all():
            return 0.0
        top, bottom, front, back = weights @ xy[known] / counts
        down, ahead = bottom - top, front - back
        height_squared = down @ down
        if height_squared == 0:
            return 0.0
        return float((ahead[0] * down[1] - ahead[1] * down[0]) / height_squared)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data that :meth:`from_dict` reads back."""
        return json.loads(self._json)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Markup:
        """Build a markup from plain data. Only ``name`` and ``num_points`` are required."""
        if not isinstance(data, Mapping):
            raise ValueError(f"A markup is a mapping of fields, not {type(data).__name__}")
        values = dict(data)
        check_version(values.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, "The markup")
        valid = [item.name for item in fields(cls)]
        if unknown := [key for key in values if key not in valid]:
            raise ValueError(f"Unknown markup fields {unknown}; the valid ones are {valid}")
        if missing := [key for key in ("name", "num_points") if key not in values]:
            raise ValueError(f"The markup lacks {' and '.join(missing)}")
        if isinstance(groups := values.get("side_points"), Mapping):
            if set(groups) != set(SidePoints._fields):
                raise ValueError(f"A markup's side_points has the keys {SidePoints._fields}")
            values["side_points"] = SidePoints(**groups)
        return cls(**values)

    def dataset_info(self) -> dict[str, Any]:
        """Return MMPose's ``dataset_info`` for this markup, as plain data."""
        flip = self.flip or range(self.num_points)
        links = [link for line in self.lines for link in zip(line, line[1:], strict=False)]
        return {
            "dataset_name": self.name,
            "keypoint_info": {
                i: {
                    "name": f"kpt-{i}",
                    "id": i,
                    "color": [255, 0, 0],
                    "type": "",
                    "swap": "" if twin == i else f"kpt-{twin}",
                }
                for i, twin in enumerate(flip)
            },
            "skeleton_info": {
                i: {"link": [f"kpt-{start}", f"kpt-{end}"], "id": i, "color": [0, 255, 0]}
                for i, (start, end) in enumerate(links)
            },
            "joint_weights": [1.0] * self.num_points,
            "sigmas": [],
        }

    def __repr__(self) -> str:
        return f"Markup({self.name!r}, {self.num_points} points)"

    # A markup rides on every training sample, so copying and unpickling one must cost little.
    def __deepcopy__(self, memo: dict[int, Any]) -> Markup:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self._json,)

    @cached_property
    def _json(self) -> str:
        data = {item.name: getattr(self, item.name) for item in fields(self)}
        data["parts"] = dict(self.parts)
        data["side_points"] = self.side_points and self.side_points._asdict()
        if not self.triangles:  # A release that lacks the field can then read the markup.
            del data["triangles"]
        return json.dumps({"format_version": FORMAT_VERSION, **data}, separators=(",", ":"))

    @cached_property
    def _side_weights(self) -> np.ndarray:
        weights = np.zeros((4, self.num_points))
        for row, group in enumerate(self.side_points or ()):
            weights[row, list(group)] = 1
        return weights

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"Markup {self.name}: {cause}")

    def _indices(self, key: str, value: Any, length: int | None = None) -> Indices:
        if not isinstance(value, list | tuple | range | np.ndarray) or len(value) == 0:
            raise self._error(f"{key} must be a list of point indices, not {value!r}")
        for index in value:
            if not _is_integer(index) or not 0 <= index < self.num_points:
                raise self._error(f"{key} holds {index!r}; indices are 0 to {self.num_points - 1}")
        if length is not None and len(value) != length:
            raise self._error(f"{key} must have {length} indices, not {len(value)}")
        return tuple(int(index) for index in value)

    def _groups(
        self, key: str, value: Any, count: int | None = None, length: int | None = None
    ) -> tuple[Indices, ...]:
        if not isinstance(value, list | tuple) or count not in (None, len(value)):
            raise self._error(f"{key} must be {count or 'some'} lists of point indices")
        return tuple(self._indices(key, group, length) for group in value)

    def _check_flip(self) -> None:
        if self.flip is None:
            return
        for index, twin in enumerate(self.flip):
            if self.flip[twin] != index:
                raise self._error(
                    f"flip must be its own inverse, but takes {index} to {twin} "
                    f"and {twin} to {self.flip[twin]}"
                )
            if self.profile and twin != index:
                raise self._error("a profile markup keeps its indices, so flip must be 0, 1, 2...")
        for group in self.side_points or ():
            if {self.flip[index] for index in group} != set(group):
                raise self._error("each group of side_points must be its own mirror image")


def _is_integer(value: Any) -> bool:
    if isinstance(value, float):  # Many JSON writers give 3 as 3.0.
        return value.is_integer()
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


@lru_cache(maxsize=64)
def _from_json(text: str) -> Markup:
    return Markup.from_dict(json.loads(text))
