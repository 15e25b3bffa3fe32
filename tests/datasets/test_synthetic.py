import numpy as np
import pytest

from mmdvln.datasets.synthetic import draw_dataset
from mmdvln.datasets.synthetic_head import IMAGE_SIZE, draw_face
from mmdvln.labels import detect_layout, read_faces
from mmdvln.labels.formats.menpo import profile_order
from mmdvln.markups import get_markup
from mmdvln.media import read_image


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    root = tmp_path_factory.mktemp("drawn")
    draw_dataset(root, faces=10)
    return root


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}


@pytest.mark.parametrize(
    ("folder", "layout", "markup"),
    [("300w", "300w", "ibug68"), ("sfl", "lapa", "lapa106"), ("pfl", "pts", "menpo39")],
)
def test_the_real_readers_read_it(drawn, folder, layout, markup):
    assert detect_layout(drawn / folder) == layout
    assert len(read_faces(drawn / folder, "train", val_fraction=0)) == 10
    faces = read_faces(drawn / folder, "test")
    assert [face.markup for face in faces] == [get_markup(markup)] * 4
    assert read_image(faces[0].image).shape == (IMAGE_SIZE, IMAGE_SIZE, 3)


@pytest.mark.parametrize("folder", ["300w", "sfl", "pfl"])
def test_labelled_brows_are_darker_than_labelled_noses(drawn, folder):
    darker = []
    for face in read_faces(drawn / folder, "all"):
        grey, parts = read_image(face.image).mean(axis=2), face.markup.parts
        brow, nose = (
            np.median([grey[y, x] for x, y in face.points[list(part)].round().astype(int)])
            for part in (parts.get("brow") or parts["right_brow"], parts["nose"])
        )
        darker.append(brow < nose)
    assert np.mean(darker) > 0.9


def test_profiles_face_both_ways_in_menpos_order(drawn):
    faces = read_faces(drawn / "pfl", "all")
    assert [np.sign(face.markup.side(face.points)) for face in faces] == [1, -1] * 7
    for face in faces:
        assert profile_order(face.points).tolist() == list(range(39))


@pytest.mark.parametrize("yaw", [-40, -15, 15, 80])
def test_yaw_is_positive_toward_the_right(yaw):
    _, points = draw_face(np.random.default_rng(0), yaw)
    assert get_markup("lapa106").side(points) * yaw > 0


def test_a_seed_gives_the_same_files_and_replaces_older_ones(tmp_path):
    draw_dataset(tmp_path / "a", faces=1)
    draw_dataset(tmp_path / "b", faces=2, seed=1)
    other = contents(tmp_path / "b")
    draw_dataset(tmp_path / "b", faces=1)
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    assert all(
        other[name] != data
        for name, data in contents(tmp_path / "a").items()
        if name.suffix == ".jpg"
    )


def test_other_data_is_never_replaced(tmp_path):
    (tmp_path / "sfl").mkdir()
    (tmp_path / "sfl/mine.pts").write_text("1 2")
    with pytest.raises(FileExistsError, match="sfl holds other data"):
        draw_dataset(tmp_path, faces=1)
    assert list(contents(tmp_path).values()) == [b"1 2"]
