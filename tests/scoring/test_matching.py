from dataclasses import replace
from pathlib import Path

import numpy as np

from mmdvln.labels import LabelledFace
from mmdvln.markups import get_markup
from mmdvln.scoring.matching import match_predictions
from tests.labels.labels import points


def test_namesakes_in_many_folders_are_matched_without_comparing_them_all():
    xy, visible, markup = points(68), np.ones(68, bool), get_markup("ibug68")
    many = [LabelledFace(Path(f"/set/{i}/a.jpg"), xy + i % 7, visible, markup) for i in range(3000)]
    theirs = [replace(face, image=face.image.relative_to("/set")) for face in many[::-1]]
    found = match_predictions(many, theirs)
    assert all(answer is face.points for answer, face in zip(found, many, strict=True))


def test_a_prediction_with_backslashes_finds_its_face():
    xy, visible, markup = points(68), np.ones(68, bool), get_markup("ibug68")
    faces = [LabelledFace(Path(f"/set/{n}\\a.jpg"), xy + n, visible, markup) for n in range(2)]
    theirs = [replace(faces[n], image=Path(f"{n}/a.jpg")) for n in (1, 0)]
    found = match_predictions(faces, theirs)
    assert all(answer is face.points for answer, face in zip(found, faces, strict=True))
