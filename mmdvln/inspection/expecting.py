"""Where a model would put a set's points, whether or not it knows their markup."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdvln.custom.adapting import FEWEST_FACES, MOST_POINTS
from mmdvln.custom.describing import describe_markup
from mmdvln.custom.examples import gather, into_frame
from mmdvln.custom.mixing import Mixing, learn
from mmdvln.custom.probe import Probe
from mmdvln.custom.sets import spread
from mmdvln.formats.faces import LabelledFace
from mmdvln.formats.images import image_header
from mmdvln.runtime.query import Placement

_MIXING_FACES = 400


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
        known = {(markup.name, markup.num_points) for markup in probe.info.markups}
        native = (self.markup.name, self.markup.num_points) in known
        readings = _readings(spread(faces, _MIXING_FACES))
        enough = len({face.image for face in readings[0]}) >= FEWEST_FACES
        self.usable = native or (enough and self.markup.num_points <= MOST_POINTS)
        if native or not self.usable:
            self.fit = probe.box_fit(readings[0])
            return
        lowest = np.inf
        for sample in readings:
            fit = probe.box_fit(sample)
            markup = describe_markup(sample, self.markup.name, probe, fit).markup
            names = probe.sources(markup.profile)
            examples = gather(probe, sample, names, fit, 2).examples
            mixing, guesses = learn(examples, 200, names[0] in probe.info.standardized)
            if (error := np.nanmedian(abs(guesses - examples.wanted))) < lowest:
                lowest, self.markup, self.fit = error, markup, fit
                self._names, self._mixing = names, mixing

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
