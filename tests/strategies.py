"""Inputs for the tests of properties. The examples are seeded."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from mmdvln.markups import Markup

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
places, sides = st.floats(-2000, 6000), st.floats(0.5, 4000)
boxes = st.builds(lambda x, y, w, h: np.array([x, y, x + w, y + h]), places, places, sides, sides)
angles, sizes = st.floats(-360, 360), st.integers(8, 256)


def shapes(count):
    return st.integers(0, 99).map(
        lambda seed: np.random.default_rng(seed).uniform(0, 500, (count, 2))
    )


@st.composite
def markups(draw):
    order = draw(st.integers(1, 30).flatmap(lambda count: st.permutations(range(count))))
    flip, pairs = list(range(len(order))), draw(st.integers(0, len(order) // 2))
    for one, other in zip(order[:pairs], order[pairs:], strict=False):
        flip[one], flip[other] = other, one
    groups = st.lists(st.sampled_from(order), min_size=1, max_size=4)
    parts = draw(st.dictionaries(st.text(max_size=5), groups, max_size=3))
    name = draw(st.from_regex(r"[a-zé顔0-9_-]{1,9}", fullmatch=True))
    return Markup(name, len(order), flip, parts=parts, lines=draw(st.lists(groups, max_size=2)))
