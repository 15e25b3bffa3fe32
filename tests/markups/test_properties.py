"""What must hold for any markup."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmdvln import geometry
from mmdvln.labels.output import markup_text
from mmdvln.markups import Markup, get_markup, markup_names
from mmdvln.runtime.metadata import ModelInfo
from tests.strategies import angles, markups, seeded, shapes


@seeded
@given(st.sampled_from(markup_names()), angles, st.floats(0.1, 9), st.data())
def test_the_side_ignores_roll_and_size_and_a_mirror_reverses_it(name, angle, zoom, data):
    markup = get_markup(name)
    points = data.draw(shapes(markup.num_points))
    moved = geometry.transform(points, geometry.crop_matrix([0, 0, zoom, zoom], 1, 1, angle))
    sides = markup.side(moved), -markup.side(geometry.mirror_points(points, 640, markup.flip))
    np.testing.assert_allclose(sides, markup.side(points), 1e-6, 1e-6)


@seeded
@given(markups())
def test_a_markup_survives_its_file_and_a_models_metadata(markup):
    assert Markup.from_dict(json.loads(markup_text(markup))) == markup
    fits = {markup.name: [0.1, -0.2, 2]}
    info = ModelInfo(
        "m", "", (markup,), markup.name, 9, 1.25, "grey", [0], [1], 0.02, box_fits=fits
    )
    assert ModelInfo.from_json(info.to_json()) == info
