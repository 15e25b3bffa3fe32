"""One pass over a set: measure each face, and hold its labels against a model's."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from mmdvln import geometry
from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import LabelledSet, with_images
from mmdvln.markups import Markup
from mmdvln.media.images import image_header
from mmdvln.workflows.adapt.learning import frame_step, into_frame, out_of_frame
from mmdvln.workflows.adapt.mixing import as_pairs
from mmdvln.workflows.adapt.probe import Probe, Sighting
from mmdvln.workflows.audit import faults, findings
from mmdvln.workflows.audit.expecting import Expectation
from mmdvln.workflows.audit.findings import Finding

_THUMB = 32
_SUSPECT = 0.06  # Labels this far off, over the face's side, are tried in other places.
_HOPELESS = (0.12, 5.0)  # over the face's side, and times the set's typical miss


@dataclass(eq=False)
class Survey:
    """A set's faces as a model sees them. Arrays have a row for each face.

    Attributes:
        measures: ``yaw`` and ``roll`` in degrees, ``mouth`` as the lips' gap over the face's
            side, and ``size`` in pixels.
        offsets: ``(N, 2)``: the mean of the labels minus the model's points, in pixels. NaN for
            a face in ``findings``, and ``None`` if the labels could not be checked.
        thumbs: Small levelled crops, to find copies by.
        digests: Of each face's whole photo.
    """

    labelled: LabelledSet
    markup: Markup
    measures: dict[str, np.ndarray]
    offsets: np.ndarray | None
    thumbs: np.ndarray
    digests: list[bytes]
    findings: list[Finding] = field(default_factory=list)


class _Look(NamedTuple):
    """Labels and the model's points, in the frame of the face that the labels lie on."""

    seen: Sighting
    labels: np.ndarray
    expected: np.ndarray

    @property
    def misfit(self) -> float:
        return faults.misfit(self.labels, self.expected)

    @property
    def expected_pixels(self) -> np.ndarray:
        return out_of_frame(self.expected, self.seen.place)


def survey_set(labelled: LabelledSet, probe: Probe) -> Survey:
    """Look at every face. An image that cannot be decoded raises a ``ValueError``."""
    auditor = _Auditor(labelled, probe)
    rows, steps, misses, thumbs, digests, found, unexplained = [], [], [], [], [], [], []
    for index, (face, image) in enumerate(with_images(labelled.faces, labelled.name)):
        look, finding = auditor.check(face, image)
        place = look.seen.place
        rows.append(_measure(look.seen))
        steps.append(frame_step(place))
        misses.append((look.labels - look.expected + (np.nan if finding else 0)).astype("F"))
        matrix = geometry.crop_matrix(place.box, 2 * _THUMB, 1.0, place.roll)
        grey = cv2.cvtColor(geometry.crop(image, matrix, 2 * _THUMB), cv2.COLOR_BGR2GRAY)
        thumbs.append(cv2.resize(grey, (_THUMB, _THUMB), interpolation=cv2.INTER_AREA))
        digests.append(hashlib.sha256(image[::4, ::4].tobytes()).digest())
        if finding:
            found.append(finding)
        elif look.misfit > _HOPELESS[0]:
            detail = "The labels and the model disagree widely. Either may be wrong."
            unexplained.append((index, auditor.finding(findings.MISFIT, face, look, detail)))

    table = np.array(misses)
    limit = _HOPELESS[1] * np.ma.median(np.ma.masked_invalid(abs(table)))
    for index, finding in unexplained:
        if finding.severity > limit:
            found.append(finding)
            table[index] = np.nan
    measures = dict(zip(("yaw", "roll", "mouth", "size"), np.array(rows).T, strict=True))
    mean_misses = np.ma.masked_invalid(table).mean(axis=1).filled(np.nan)
    return Survey(
        labelled=labelled,
        markup=auditor.expect.markup,
        measures=measures,
        offsets=as_pairs(mean_misses * np.array(steps)) if auditor.expect.usable else None,
        thumbs=np.array(thumbs),
        digests=digests,
        findings=found,
    )


def _measure(seen: Sighting) -> tuple[float, float, float, float]:
    face, side = seen.face, seen.place.side
    yaw, _, roll = face.pose or (np.nan,) * 3
    gap = np.linalg.norm(face.points[62] - face.points[66]) if face.markup == "ibug68" else np.nan
    return yaw, roll, float(gap) / side, side


class _Auditor:
    def __init__(self, labelled: LabelledSet, probe: Probe) -> None:
        self.name, self.probe = labelled.name, probe
        self.expect = Expectation(labelled.faces, probe)
        self._renumberings = faults.renumberings(self.expect.markup)

    def check(self, face: LabelledFace, image: np.ndarray) -> tuple[_Look, Finding | None]:
        """The face that the labels are meant for, and what is wrong with them, if that is clear."""
        look = self._look(image, face.points)
        if look.misfit > _SUSPECT:
            for kind, detail, points in self._other_places(face, image):
                other = self._look(image, points)
                if faults.is_mended(look.misfit, other.misfit) and not self._renumbering(look):
                    wrong = other._replace(labels=into_frame(face.points, other.seen.place))
                    return other, self.finding(kind, face, wrong, detail)
        if fault := self._renumbering(look):
            return look, self.finding(fault.kind, face, look, fault.detail)
        return look, None

    def finding(self, kind: str, face: LabelledFace, look: _Look, detail: str) -> Finding:
        described = replace(face, markup=self.expect.markup)
        return Finding(kind, self.name, described, look.misfit, detail, look.expected_pixels)

    def _renumbering(self, look: _Look) -> faults.Renumbering | None:
        fault = faults.best_renumbering(look.labels, look.expected, self._renumberings)
        mended = fault and faults.misfit(look.labels[fault.order], look.expected) < 2 * _SUSPECT
        return fault if mended else None

    def _look(self, image: np.ndarray, points: np.ndarray) -> _Look:
        seen = self.probe.sight(image, points, self.expect.fit)
        labels = into_frame(points, seen.place)
        return _Look(seen, labels, self.expect(image, seen.place) if self.expect.usable else labels)

    def _other_places(
        self, face: LabelledFace, image: np.ndarray
    ) -> Iterator[tuple[str, str, np.ndarray]]:
        header = image_header(face.image)
        if header.orientation > 1:
            detail = "The labels fit the pixels as stored, but the EXIF tag turns the photo."
            yield findings.EXIF, detail, header.upright(face.points)
        detail = "The labels are for this photo's mirror image."
        for flip in dict.fromkeys([None, self.expect.markup.flip]):
            yield (
                findings.SWAPPED,
                detail,
                geometry.mirror_points(face.points, image.shape[1], flip),
            )
