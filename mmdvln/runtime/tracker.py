"""Following faces through the frames of a video."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmdvln import geometry
from mmdvln.geometry import Placement
from mmdvln.media import as_bgr
from mmdvln.runtime.blinks import Blinks
from mmdvln.runtime.boxes import placements
from mmdvln.runtime.channels import check_order
from mmdvln.runtime.detection.detector import same_face
from mmdvln.runtime.detection.finding import KEEP, Found
from mmdvln.runtime.face import Face
from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.looks import Look
from mmdvln.runtime.model import DEFAULT_MODEL
from mmdvln.runtime.query import Estimate, View
from mmdvln.runtime.smoothing import HeadMotion, SteadyMesh, smooth, smooth_depth

_FPS = 30  # Where no time is given.
_DOUBT = 0.5  # Below this confidence a face is checked in every frame.
_FAIR = 0.35  # Below this quality a fit says nothing of who it is, nor of their eyes.
_HOPELESS = 0.2  # Below this quality a face is dropped where there is no detector to ask.
_SURE = 0.75  # With this quality a fit is beyond doubt.
_NEWLY_COVERED = 0.15  # With this much more of it covered, a face does not show its own look.
_STRICTER = 0.25  # How far toward 1 the threshold moves, for a face that joins an unbroken video.
_LONG_GAP = 1.0  # Seconds after which a frame may show anything, as in a slide show.
# In faces' sides: how far a lost face may be when it returns, how much more a frame, and at most.
_REACH, _DRIFT, _FURTHEST = 0.75, 0.05, 1.5
_HALF_HIDDEN = -0.3  # The likeness of a face that is coming out from behind another.
_HIDDEN_MEMORY = 6  # How many times longer a face is remembered while another is in front of it.


@dataclass(eq=False)
class _Track:
    """A face as it was last seen.

    Attributes:
        look: From the last fair fit, and ``own_look`` from the last sure and clear one.
        uncovered: The largest share of the face that has shown.
        sure: Whether its last fit was beyond doubt.
        hidden: For a lost face, whether another has been over its place.
    """

    id: int
    estimate: Estimate
    placement: Placement
    motion: HeadMotion
    detector_score: float | None
    look: Look
    own_look: Look
    last_seen: int
    mesh: SteadyMesh
    blinks: Blinks = field(default_factory=Blinks)
    uncovered: float = 0.0
    sure: bool = False
    hidden: bool = False

    def likeness(self, look: Look) -> float:
        """Negative if a look is somebody else's."""
        return max(look.likeness(self.look), look.likeness(self.own_look))


class _Move(NamedTuple):
    """Where a track would go in this frame: the network's own answer, and the smoothed one.

    Attributes:
        flowed: Whether optical flow could follow the face there.
    """

    track: _Track
    raw: Estimate
    estimate: Estimate
    place: Placement
    motion: HeadMotion
    flowed: bool


class _Signs(NamedTuple):
    """What suggests that a face whose appearance has changed is another person's."""

    sure_fit: bool
    nobody_near: bool
    flow_lost: bool

    @property
    def show_a_stranger(self) -> bool:
        """Any one sign alone is also seen when a hand or a head comes in front."""
        return sum(self) >= 2


class Tracker:
    """Follows faces from their own landmarks. Call it with each frame in turn.

    It holds one video's state, so each video, and each thread, needs its own.

    Args:
        landmarker: A ``Landmarker``, which trackers may share, or the model to make one from.
        markup: The markup to return; the model's default one if ``None``.
        smoothing: 0 for the network's own points, 1 for the usual smoothing, more for steadier
            points that follow small expressions later.
        detect_every: How many frames apart the detector looks for new faces and checks the known
            ones. While no face is followed it looks at every frame. ``None`` leaves all
            detection to the ``boxes`` that come with the frames.
        memory: For how many frames a face that was lost gets its id back, if it returns to about
            the same place and looks the same.
    """

    def __init__(
        self,
        landmarker: Landmarker | str | os.PathLike[str] = DEFAULT_MODEL,
        markup: str | None = None,
        *,
        smoothing: float = 1.0,
        detect_every: int | None = 3,
        memory: int = 15,
    ) -> None:
        if not 0 <= smoothing < math.inf:
            raise ValueError(f"smoothing must be 0 or more; got {smoothing!r}")
        if detect_every is not None and (not isinstance(detect_every, int) or detect_every < 1):
            raise ValueError(f"detect_every must be 1 frame or more; got {detect_every!r}")
        if not isinstance(memory, int) or memory < 0:
            raise ValueError(f"memory must be 0 frames or more; got {memory!r}")
        if not isinstance(landmarker, Landmarker):
            landmarker = Landmarker(landmarker)
        self.smoothing, self.detect_every, self.memory = smoothing, detect_every, memory
        self._finder, self._channels = landmarker.finder(markup), landmarker.channels
        self._query = self._finder.locator.query
        self._check = landmarker.check_channels
        self._ours = detect_every is not None and self._finder.own is None
        if self._ours and not self._query.is_face:
            raise ValueError(
                f"{self._query.markup.name} is not a markup of faces, and the detector finds only "
                "those. Give the Landmarker a detector of your own, or set detect_every=None and "
                "pass boxes with the frames."
            )
        self.reset()

    def reset(self) -> None:
        """Forget every face and number them from 0 again, as for a new video."""
        self._tracks: list[_Track] = []
        self._lost: list[_Track] = []
        self._frame = self._next_id = self._next_detection = 0
        self._shape: tuple[int, ...] = ()
        self._time, self._unbroken = -math.inf, False

    def __call__(
        self, frame: Any, boxes: ArrayLike | None = None, *, time: float | None = None
    ) -> list[Face]:
        """The faces in the next ``frame``, in order of their ``id``.

        Args:
            boxes: Rough ``(x0, y0, x1, y1)`` from a detector of your own, which take the place of
                ours in this frame. Known faces are followed with or without a box.
            time: The frame's time in seconds, for telling blinks; by default 30 frames a second.
        """
        image = as_bgr(frame, self._channels)
        starts = None if boxes is None else placements(boxes, image, self._query.cropper)
        if time is not None and not math.isfinite(time):
            raise ValueError(f"time must be a number of seconds; got {time!r}")
        if time is None or time < self._time:
            time = max(self._time + 1 / _FPS, 0.0)
        resized = bool(self._shape) and image.shape != self._shape
        if resized:
            self._rescale(image.shape[1] / self._shape[1], image.shape[0] / self._shape[0])
        self._unbroken = not resized and time - self._time < _LONG_GAP
        if not self._unbroken:
            self._next_detection = self._frame
        self._time, self._shape = time, image.shape

        before, due = len(self._tracks), self._frame >= self._next_detection
        self._follow(image, starts, check=due, flow=not resized)
        known = [track.placement for track in self._tracks]
        if starts is not None:
            self._add(image, self._finder.fit(image, [(None, start) for start in starts], known))
        elif self.detect_every and (due or len(known) < max(before, 1)):
            if len(known) != self._finder.detector.max_faces:
                self._add(image, self._finder(image, known))
            self._next_detection = self._frame + self.detect_every
        if self._check and isinstance(frame, np.ndarray) and self._frame % _FPS == 0:
            check_order(image, [track.placement for track in self._tracks], self._channels)

        self._frame += 1
        self._lost = list(filter(self._remembers, self._lost))
        self._tracks.sort(key=lambda track: track.id)
        return [self._face(track) for track in self._tracks]

    def _rescale(self, across: float, down: float) -> None:
        """Expect each face in the same part of a frame whose size has changed."""
        for track in (*self._tracks, *self._lost):
            x, y, side, roll = track.placement
            x, y = (x + 0.5) * across - 0.5, (y + 0.5) * down - 0.5
            track.placement = Placement(x, y, side * math.sqrt(across * down), roll)

    def _follow(
        self, image: np.ndarray, boxes: list[Placement] | None, check: bool, flow: bool
    ) -> None:
        """Move each track to its face, or set it aside if that is gone."""
        old, self._tracks = self._tracks, []
        motions = [track.motion.to(image) if flow else None for track in old]
        expected = [
            None if motion is None else geometry.transform(track.estimate.points, motion)
            for track, motion in zip(old, motions, strict=True)
        ]
        places = [
            track.placement if motion is None else track.placement.moved(motion)
            for track, motion in zip(old, motions, strict=True)
        ]
        moves = []
        measured = self._finder.locator.settle([image] * len(places), places)
        for track, moved, points, raw in zip(old, motions, expected, measured, strict=True):
            estimate = raw if points is None else self._smooth(track, points, raw)
            estimate = self._steadied(track, estimate, moved)
            place = self._query.placement(estimate.points)
            if self._still_there(track, image, estimate, place, boxes, check or points is None):
                motion = HeadMotion(image, place)
                moves.append(_Move(track, raw, estimate, place, motion, points is not None))
            else:
                self._lost.append(track)
        self._claim(image, moves, old)

    def _smooth(self, track: _Track, expected: np.ndarray, raw: Estimate) -> Estimate:
        side, before, depth = track.placement.side, track.estimate.depth, raw.depth
        points = smooth(expected, raw.points, side, self.smoothing, self._query.irises)
        if before is not None and depth is not None:
            depth = smooth_depth(before, depth, self.smoothing)
        return raw._replace(points=points, depth=depth)

    def _steadied(self, track: _Track, fit: Estimate, motion: np.ndarray | None) -> Estimate:
        """The same fit, whose mesh will be smoothed if it is asked for."""
        assert fit.view is not None
        mesh = partial(track.mesh, fit.view.mesh, self._frame, motion, track.placement.side)
        return fit._replace(view=View(fit.view.crop, fit.view.camera, mesh))

    def _claim(self, image: np.ndarray, moves: list[_Move], old: list[_Track]) -> None:
        """Give each face to the track that matches it best. A sudden change is another person."""
        looks = {move.track: Look.of(move.motion.crop, self._frame) for move in moves}
        moves.sort(key=lambda move: -looks[move.track].vector @ move.track.own_look.vector)
        strangers = []
        for track, raw, estimate, place, motion, flowed in moves:
            # A face that crosses the frame's edge changes its look, so there the flow decides.
            crossing = flowed and _at_edge(image, track.placement)
            look, alike = looks[track], crossing or track.likeness(looks[track]) >= 0
            trust = self._query.trust(estimate)
            fair, sure = trust >= _FAIR, trust >= _SURE
            alone = not any(_overlap(track, other) for other in old if other is not track)
            if any(same_face(place, other.placement) for other in self._tracks):
                self._lost.append(track)
            elif not alike and fair and _Signs(sure, alone, not flowed).show_a_stranger:
                self._lost.append(track)
                strangers.append(
                    Found(estimate._replace(view=raw.view), place, track.detector_score)
                )
            else:
                if fair and alike:
                    # A fit is sure again while a hand is still leaving, which stops the flow.
                    clear = alone and sure and flowed and track.sure
                    uncovered = self._query.uncovered(estimate)
                    track.uncovered = max(track.uncovered, uncovered)
                    clear = clear and uncovered > track.uncovered - _NEWLY_COVERED
                    track.look, track.own_look = look, look if clear else track.own_look
                track.estimate, track.placement, track.motion = estimate, place, motion
                track.sure = sure
                self._keep(track, raw if fair else None)
        self._add(image, strangers)

    def _still_there(
        self,
        track: _Track,
        image: np.ndarray,
        estimate: Estimate,
        place: Placement,
        boxes: list[Placement] | None,
        check: bool,
    ) -> bool:
        if not _in_frame(image, place):
            return False
        if not check and self._query.confidence(estimate) >= _DOUBT:
            return True
        if (trust := self._query.trust(estimate)) >= _SURE:
            return True
        if boxes is not None or not self._ours:
            return trust >= _HOPELESS or any(same_face(place, box) for box in boxes or ())
        detector = self._finder.detector
        track.detector_score = self._finder.score(estimate, detector.confirm(image, place))
        return track.detector_score >= KEEP * detector.threshold

    def _add(self, image: np.ndarray, faces: list[Found]) -> None:
        """Follow new faces, each under the id of the lost one that it is most like, if any."""
        for estimate, place, score in faces:
            known = any(same_face(place, other.placement) for other in self._tracks)
            if known or not _in_frame(image, place):
                continue
            motion = HeadMotion(image, place)
            look = Look.of(motion.crop, self._frame)
            mesh = SteadyMesh(self.smoothing)
            track = _Track(
                self._next_id, estimate, place, motion, score, look, look, self._frame, mesh
            )
            track.estimate = self._steadied(track, estimate, None)
            if old := self._returning(track):
                self._lost.remove(old)
                track.id, track.blinks, track.own_look = old.id, old.blinks, old.own_look
            elif score is not None and (
                self._doubted(score, estimate) or self._too_covered_to_tell(track)
            ):
                continue
            else:
                self._next_id += 1
            self._keep(track, estimate)

    def _returning(self, new: _Track) -> _Track | None:
        """The lost face that a new one is: near it and like it, or coming out from behind."""
        covered = any(_overlap(new, other) for other in self._tracks)
        likeness = {}
        for old in self._lost:
            self._mark_hidden(old)  # It may have been lost in this very frame.
            reach = min(_REACH + _DRIFT * (self._frame - old.last_seen), _FURTHEST)
            alike = old.likeness(new.look)
            near = new.placement.near(old.placement, _FURTHEST if old.hidden else reach)
            if near and alike >= (_HALF_HIDDEN if old.hidden and covered else 0):
                likeness[old] = alike
        return max(likeness, key=likeness.__getitem__, default=None)

    def _doubted(self, score: float, estimate: Estimate) -> bool:
        """Each search is another chance for a false face, so a later one must score more.

        So must a poor fit, since a false face would be followed for long.
        """
        threshold = self._finder.detector.threshold
        suspect = self._unbroken or self._query.trust(estimate) < _FAIR
        return self._ours and suspect and score < threshold + _STRICTER * (1 - threshold)

    def _too_covered_to_tell(self, new: _Track) -> bool:
        """Whether a face may be a hidden one, of which more will show in a few frames."""
        return (
            any(old.hidden and new.placement.near(old.placement, _FURTHEST) for old in self._lost)
            and any(_overlap(new, other) for other in self._tracks)
            and self._query.trust(new.estimate) < _SURE
        )

    def _keep(self, track: _Track, measured: Estimate | None) -> None:
        """Go on following a face. Blinks are told from points that no smoothing has touched."""
        track.last_seen = self._frame
        self._tracks.append(track)
        if measured is not None and (eyes := self._query.eyes(measured)):
            track.blinks.add(eyes, self._time)

    def _mark_hidden(self, lost: _Track) -> None:
        lost.hidden = lost.hidden or any(_overlap(lost, other) for other in self._tracks)

    def _remembers(self, track: _Track) -> bool:
        self._mark_hidden(track)
        memory = self.memory * (_HIDDEN_MEMORY if track.hidden else 1)
        return self._frame - track.last_seen <= memory + 1

    def _face(self, track: _Track) -> Face:
        fit = track.estimate.copy()  # The caller may change a face's arrays.
        eyes = {"blinks": track.blinks.count, "eyes_closed": track.blinks.closed}
        eyes = eyes if self._query.outlines.eyes else {}
        return Face.of(self._query, fit, track.detector_score, id=track.id, **eyes)


def _in_frame(image: np.ndarray, place: Placement) -> bool:
    return 0 <= place.x < image.shape[1] and 0 <= place.y < image.shape[0]


def _at_edge(image: np.ndarray, place: Placement) -> bool:
    """Whether the frame cuts a face on one side. A close-up is cut on both."""
    axes = zip((place.x, place.y), image.shape[1::-1], strict=True)
    return any((at < place.side / 2) != (size - at < place.side / 2) for at, size in axes)


def _overlap(first: _Track, second: _Track) -> bool:
    """Whether one head may cover some of the other's face."""
    a, b = first.placement, second.placement
    return math.hypot(a.x - b.x, a.y - b.y) < 0.8 * (a.side + b.side)
