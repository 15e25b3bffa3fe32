import numpy as np
import pytest

from mmdvln.labels import read_faces, read_pts, write_pts
from tests.labels.labels import points, pts_binary, pts_text, rows, write

XY = points(5)
CLEAN = pts_text(XY + 1)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "face.pts"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pts(path, **options)

    return read


SAME_FACE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n") + "\n\n",
    "upper case": CLEAN.upper(),
    "tabs": CLEAN.replace(" ", "\t"),
    "no header": rows(XY + 1),
    "commas": rows(XY + 1, ","),
    "semicolons": rows(XY + 1, ";"),
    "quotes": "".join(f'"{x}","{y}"\n' for x, y in XY + 1),
    "exponents": "".join(f"{x:.6e} {y:.6e}\n" for x, y in XY + 1),
    "binary": pts_binary(XY + 1),
}


@pytest.mark.parametrize("form", SAME_FACE)
def test_every_form_gives_the_same_0_based_points(read, form):
    found, visible = read(SAME_FACE[form])
    np.testing.assert_array_equal(found, XY)
    assert found.dtype == np.float32
    assert visible.tolist() == [True] * 5


def test_merl_rav_signs(read):
    found, visible = read(pts_text([[101, 201], [-1, -1], [-151, -251], [-4, 220]]), signed=True)
    np.testing.assert_array_equal(found, [[100, 200], [np.nan] * 2, [150, 250], [-5, 219]])
    assert visible.tolist() == [True, False, False, True]


def as_released(xy):
    lines = "".join(f"{x:.3f} {y:.3f}\n" for x, y in xy)
    return f"version: 1\nn_points: {len(xy)}\n{{\n{lines}}}\n"


def test_a_negative_pair_is_a_position(read):
    text = pts_text([[-7, -5], [31, 21], [51, 61]])
    assert read(text).points[0].tolist() == [-8, -6] and read(text).visible.all()
    assert read(text, signed=True).points[0].tolist() == [6, 4]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_was_written_under_a_plain_header_keeps_its_meaning(read, line_end):
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = (60 * np.column_stack([np.cos(turns), np.sin(turns)])).round()
    cut = read(as_released(ring + 10.5).replace("\n", line_end))
    assert cut.points.tolist() == (ring + 9.5).tolist() and cut.visible.all()
    signs = np.where(np.arange(40) == 25, -1, 1)
    covered = read(as_released((ring + 70) * signs[:, None]).replace("\n", line_end))
    assert covered.points.tolist() == (ring + 69).tolist()
    assert covered.visible.tolist() == (signs > 0).tolist()


@pytest.mark.parametrize(
    ("folder", "markup", "others", "signed"),
    [
        ("mine", None, 0, False),
        ("mine", "ibug68", 2, False),
        ("mine", "merl68", 0, True),
        ("left/testset", None, 0, True),
        ("mine", None, 20, True),
    ],
)
def test_signs_count_only_in_a_set_that_is_known_to_use_them(
    tmp_path, folder, markup, others, signed
):
    xy = points(68) + 1
    texts = (pts_text(np.r_[-xy[:count], xy[count:]]) for count in (1, others))
    files = dict(zip(["a.pts", "b.pts", "a.jpg", "b.jpg"], [*texts, "", ""], strict=True))
    face = read_faces(write(tmp_path / folder, files), "all", markup=markup)[0]
    assert face.points[0].tolist() == ((xy[0] if signed else -xy[0]) - 1).tolist()
    assert face.visible[0] != signed


def test_writing_and_reading_keeps_points_and_visibility(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(25):
        xy, visible = rng.uniform(rng.choice([0, -200]), 500, (20, 2)), rng.random(20) < 0.7
        xy[~visible & (rng.random(20) < 0.5)] = np.nan
        write_pts(tmp_path / "new/face.pts", xy, visible)
        again = read_pts(tmp_path / "new/face.pts")
        np.testing.assert_allclose(again.points, xy, atol=1e-3)
        np.testing.assert_array_equal(again.visible, visible)


def test_a_real_position_is_never_written_as_the_mark_for_none(tmp_path):
    write_pts(tmp_path / "face.pts", [[-2, -2], [0, 0], [90, 90]])
    assert read_pts(tmp_path / "face.pts").points[0] == pytest.approx([-2, -2], abs=0.002)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no points"),
        (CLEAN[:-1], "cut short"),
        (CLEAN + "\n" + CLEAN, "a file of its own"),
        (CLEAN.replace("n_points:  5", "n_points: 68"), "n_points is 68, but 5"),
        ("version: 1\n{\n1 2\n3 x\n}", "line 4 should be x and y.*'3 x'"),
        ("1,5 2,5\n3,5 4,5\n", "line 1 .*decimal point"),
        ("1,5;2,5\n3,5;4,5\n", "line 1 .*decimal point"),
        ("1 2 3\n4 5 6\n", "line 1"),
        ("1 inf\n", "infinite"),
        ("version: 1 unsigned, covered: 1\n{\n1 2\n}", "point 1 is covered, of 1"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (pts_binary(XY)[:-4], "5 binary points take 44"),
        (bytes(4), "holds 0 points"),
        ("1 2\n" * 300_000, "over the limit"),
    ],
    ids=lambda value: str(value[:24]),
)
def test_a_bad_file_is_named_with_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=f"face.pts: .*{cause}"):
        read(content)


def test_a_missing_file_is_a_value_error(tmp_path):
    with pytest.raises(ValueError, match="gone.pts: No such file"):
        read_pts(tmp_path / "gone.pts")


@pytest.mark.parametrize("clean", [CLEAN.encode(), pts_binary(XY + 1)], ids=["text", "binary"])
def test_a_damaged_byte_spoils_one_point_at_most_or_is_refused_by_name(read, clean):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        content = bytearray(clean)
        content[rng.integers(len(clean))] = rng.integers(256)
        try:
            found, visible = read(bytes(content))
        except ValueError as error:
            assert "face.pts: " in str(error)
            refused += 1
        else:
            assert found.shape == XY.shape and np.isfinite(found[visible]).all()
            assert (found != XY).any(axis=1).sum() <= 1
    assert 10 <= refused <= 290  # Both outcomes were tried.


@pytest.mark.parametrize(
    ("xy", "visible"), [([1, 2], None), ([[1, np.inf]], None), ([[1, 2]], [True, True])]
)
def test_bad_points_are_not_written(tmp_path, xy, visible):
    with pytest.raises(ValueError, match="face.pts"):
        write_pts(tmp_path / "face.pts", xy, visible)
    assert list(tmp_path.iterdir()) == []


def test_a_covered_point_in_the_images_corner_keeps_its_place(tmp_path):
    xy, visible = [[0, 0], [0, 0], [0, 29]], [True, False, True]
    write_pts(tmp_path / "a.pts", xy, visible)
    points, seen = read_pts(tmp_path / "a.pts")
    assert abs(points - xy).max() < 2e-3 and seen.tolist() == visible
