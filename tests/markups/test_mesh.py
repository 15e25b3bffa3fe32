from collections import Counter

import numpy as np
import pytest

from mmdvln.markups import Markup, get_markup
from tests.workflows.teacher.heads import MESH, posed


def edges(loop):
    return list(zip(loop, (*loop[1:], loop[0]), strict=True))


def test_the_triangles_are_one_surface_with_holes_for_the_eyes_and_the_mouth():
    directed = [edge for triangle in MESH.triangles for edge in edges(triangle)]
    assert len(set(directed)) == len(directed), "all wind the same way"
    border = {edge for edge, n in Counter(map(frozenset, directed)).items() if n == 1}
    loops = (MESH.parts[name] for name in ("outline", "left_eye", "right_eye", "inner_lips"))
    assert border == {frozenset(edge) for loop in loops for edge in edges(loop)}
    assert set(np.ravel(MESH.triangles)) == set(range(468))
    corners = posed()[np.array(MESH.triangles), :2]
    assert (np.linalg.det(corners[:, 1:] - corners[:, :1]) > 0).mean() > 0.95, "clockwise"


def test_the_flip_map_pairs_mediapipes_published_twins():
    twins = {33: 263, 133: 362, 61: 291, 70: 300, 234: 454, 98: 327, 468: 473, 10: 10, 152: 152}
    assert {index: MESH.flip[index] for index in twins} == twins


def test_triangles_are_stored_only_where_there_are_some():
    assert Markup.from_dict(MESH.to_dict()) == MESH
    assert "triangles" not in get_markup("ibug68").to_dict()
    with pytest.raises(ValueError, match="triangles must have 3 indices"):
        Markup("mine", 4, triangles=[[0, 1, 2, 3]])
