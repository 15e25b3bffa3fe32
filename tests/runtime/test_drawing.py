import numpy as np

from mmdvln.markups import get_markup
from mmdvln.runtime.drawing import draw_faces, draw_markup
from tests.runtime import dots


def test_points_are_drawn_on_a_copy_in_the_colour_of_their_score(find):
    image = dots.scene((150, 120, 160))
    (face,) = find(image)
    face.scores[8] = 0
    drawn = draw_faces(image, [face])
    (x, y), (u, v) = face.points[[30, 8]].round().astype(int)
    assert drawn[y, x].argmax() == 1 and drawn[v, u].argmax() == 2
    assert (image == dots.scene((150, 120, 160))).all()


def test_a_chart_leaves_out_points_without_a_position():
    markup, points = get_markup("ibug68"), dots.truth(0, 0, 1)
    whole = draw_markup(markup, points)
    points[48:] = np.nan
    assert 0 < (draw_markup(markup, points) < 255).sum() < (whole < 255).sum()
