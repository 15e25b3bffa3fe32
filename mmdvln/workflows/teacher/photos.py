"""Model-label the faces of whole photos, for a detector to learn from.

Any network proposes places, from several views. YuNet then scores each from close by, and `open`
gives its placement. Places that score low are kept too: they are the hard negatives.
"""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmdvln import geometry
from mmdvln.files.reading import DataError, read_text
from mmdvln.files.writing import write_whole
from mmdvln.geometry import Placement
from mmdvln.runtime.detection.detector import same_face
from mmdvln.runtime.detection.finding import HOPELESS
from mmdvln.runtime.detection.pyramid import Detection, Network, scan
from mmdvln.runtime.locator import Locator

# Of a photo: the view's longer side, its roll, and whether it is mirrored.
_PHOTO_VIEWS = ((768, 0, False), (352, 0, True), (224, 90, False), (224, -90, False))
_MOST_ZOOM = 1.4
# Of a candidate: the view's side, that over the face's, and whether it is mirrored. The views that
# place it do not score it, since a place that was chosen for a lucky score would keep it.
_PLACING_VIEWS = ((64, 2.0, False), (64, 2.0, True))
_SCORING_VIEWS = ((64, 1.7, False), (96, 3.2, True), (96, 2.3, False), (128, 2.1, True))
_PROPOSED = 0.3  # The lowest score that is worth a closer look.
_MINED = 0.42  # The same for our own network, whose focal loss lifts its low scores.
_PORTRAIT = 0.65  # The side of a portrait's face, over the portrait's.
_FITTED = 0.5  # With less confidence, the landmark network may not be on the face.


class Candidate(NamedTuple):
    """A place that may hold a face.

    Attributes:
        score: YuNet's mean from close by.
        fit: The landmark network's confidence, or 0 where the placement is not its own.
    """

    placement: Placement
    score: float
    fit: float


@dataclass(frozen=True)
class PhotoLabeller:
    """Finds the candidates of BGR photos.

    Attributes:
        proposer: The detector whose mistakes are to be mined; by default YuNet.
    """

    yunet: Network
    locator: Locator
    proposer: Network | None = None

    def __call__(self, image: np.ndarray) -> list[Candidate]:
        seen: list[Placement] = []
        found: list[Candidate] = []
        least = _PROPOSED if self.proposer is None else _MINED
        for score, start in sorted(self._propose(image), reverse=True):
            if score >= least and not any(same_face(start, other) for other in seen):
                candidate = self._judge(image, start)
                if not any(same_face(candidate.placement, other.placement) for other in found):
                    found.append(candidate)
                seen += [start, candidate.placement]
        return found

    def portrait(self, image: np.ndarray) -> list[Candidate]:
        """The face in the middle of an aligned portrait."""
        height, width = image.shape[:2]
        return [self._judge(image, Placement(width / 2, height / 2, _PORTRAIT * width))]

    def _propose(self, image: np.ndarray) -> Iterator[Detection]:
        height, width = image.shape[:2]
        middle = Placement((width - 1) / 2, (height - 1) / 2, max(height, width))
        for longer, roll, mirror in _PHOTO_VIEWS:
            sides = (height, width) if roll else (width, height)
            size = [max(round(side * min(longer / middle.side, _MOST_ZOOM)), 1) for side in sides]
            box = middle._replace(side=min(sides)).box
            matrix = geometry.crop_matrix(box, size, 1, roll, mirror)
            view = geometry.crop(image, matrix, size)
            for score, place in scan(self.proposer or self.yunet, view, 1):
                yield Detection(score, place.moved(matrix))

    def _judge(self, image: np.ndarray, start: Placement) -> Candidate:
        place, fit = self._fit(image, start)
        if not fit:
            # A proposal's size and roll are rough, and most of what `open` cannot fit are profiles.
            starts = {start._replace(roll=0), start}
            score, place = max(self._look(image, one, _PLACING_VIEWS) for one in starts)
            if score < _PROPOSED:
                return Candidate(start, score, 0.0)
            place, fit = self._fit(image, self._look(image, place, _PLACING_VIEWS).placement)
        return Candidate(place, self._look(image, place, _SCORING_VIEWS).score, fit)

    def _fit(self, image: np.ndarray, start: Placement) -> tuple[Placement, float]:
        (estimate,) = self.locator.settle([image], [start], passes=2, hopeless=[HOPELESS])
        query = self.locator.query
        place, fit = query.placement(estimate.points), query.confidence(estimate)
        return (place, fit) if fit >= _FITTED and same_face(place, start) else (start, 0.0)

    def _look(
        self, image: np.ndarray, place: Placement, views: Sequence[tuple[int, float, bool]]
    ) -> Detection:
        """YuNet's mean score and mean placement, over some views of a place."""
        seen = []
        for size, padding, mirror in views:
            matrix = geometry.crop_matrix(place.box, size, padding, place.roll, mirror)
            found = self.yunet(geometry.crop(image, matrix, size))
            moved = (Detection(score, other.moved(matrix)) for score, other in found)
            if here := [one for one in moved if same_face(one.placement, place)]:
                seen.append(max(here))
        if not seen:
            return Detection(0.0, place)
        scores, places = zip(*seen, strict=True)
        x, y, side, _ = np.average(places, axis=0, weights=scores).tolist()
        return Detection(sum(scores) / len(views), Placement(x, y, side, place.roll))


def write_candidates(path: Path, photos: Mapping[str, Iterable[Candidate]]) -> None:
    """Write a CSV file with a row for each candidate of each named photo."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file", *Placement._fields, "score", "fit"])
    for name, candidates in photos.items():
        for place, *scores in candidates:
            writer.writerow([name, *(f"{value:.3f}" for value in (*place, *scores))])
    write_whole(path, text.getvalue().encode())


def read_candidates(paths: Iterable[Path]) -> dict[str, list[Candidate]]:
    """Each photo's candidates. Of those on one place, the best scored stands for all."""
    photos: dict[str, list[Candidate]] = defaultdict(list)
    for path in paths:
        try:
            for row in csv.DictReader(io.StringIO(read_text(path))):
                place = Placement(*(float(row[key]) for key in Placement._fields))
                photos[row["file"]].append(Candidate(place, float(row["score"]), float(row["fit"])))
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"{path}: not from tools/label_photos.py ({error!r})") from error
    for name, candidates in photos.items():
        kept: list[Candidate] = []
        for one in sorted(candidates, key=lambda one: -one.score):
            if not any(same_face(one.placement, other.placement) for other in kept):
                kept.append(one)
        photos[name] = kept
    return dict(photos)
