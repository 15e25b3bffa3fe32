"""Where a model would put a set's points, whether or not it knows their markup."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.geometry import Placement
from mmdvln.labels import LabelledFace
from mmdvln.labels.sets import spread
from mmdvln.media import image_header
from mmdvln.workflows.adapt.learning import (
    FEWEST_FACES,
    SAMPLE_FACES,
    can_learn,
    into_frame,
    learn_markup,
)
from mmdvln.workflows.adapt.mixing import Mixing
from mmdvln.workflows.adapt.probe import Probe


class Expectation:
    """Learns an unknown markup from the set itself, most of whose labels must then be right.

    Attributes:
        markup: The set's markup, with whatever could be worked out about it.
        fit: From its boxes to the faces'.
        usable: Whether there were faces enough.
    """

    def __init__(self, faces: Sequence[LabelledFace], probe: Probe) -> None:
        self.probe, self.markup = probe, faces[0].markup
        self._names = [self.markup.name]
        self._mixing: Mixing | None = None
        readings, native = _readings(spread(faces, SAMPLE_FACES)), probe.knows(self.markup)
        self.usable = native or can_learn(readings[0])
        if native or not self.usable:
            self.fit = probe.box_fit(readings[0])
            return
        tries = [learn_markup(sample, probe, self.markup.name) for sample in readings]
        best = min(tries, key=lambda one: np.nanmedian(abs(one.guesses - one.examples.wanted)))
        self.markup, self.fit, self._names, self._mixing = (
            best.markup,
            best.fit,
            best.names,
            best.mixing,
        )

    def __call__(self, image: np.ndarray, place: Placement) -> np.ndarray:
        """The ``(K,)`` points of the face at a placement, in its frame."""
        places = [place._replace(roll=place.roll + turn) for turn in (-4, 4)]
        known = into_frame(self.probe.read(image, places, self._names)[0].mean(axis=0), place)
        return self._mixing(known) if self._mixing else known


def _readings(faces: Sequence[LabelledFace]) -> list[list[LabelledFace]]:
    """The faces without an EXIF rotation; if those are few, all the faces, read both ways."""
    headers = [image_header(face.image) for face in faces]
    plain = [face for face, header in zip(faces, headers, strict=True) if header.orientation < 2]
    if len(plain) >= min(5 * FEWEST_FACES, len(faces)):
        return [plain]
    turned = [replace(f, points=h.upright(f.points)) for f, h in zip(faces, headers, strict=True)]
    return [list(faces), turned]
