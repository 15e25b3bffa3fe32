import numpy as np
import pytest
from PIL import Image, ImageOps

from mmdvln.formats import as_bgr, images, read_image, write_image

COLOURS = np.array([[[250, 0, 0], [0, 250, 0], [0, 0, 250]], [[0] * 3, [128] * 3, [255] * 3]])
RGB = COLOURS.repeat(16, axis=0).repeat(16, axis=1).astype(np.uint8)
BGR = RGB[..., ::-1]


def assert_looks_like(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, np.uint8)
    np.testing.assert_allclose(found[8::16, 8::16].astype(int), expected[8::16, 8::16], atol=8)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *((suffix, "RGB") for suffix in ("jpg", "png", "webp", "bmp", "tif", "ppm")),
        ("png", "RGBA"),
        ("png", "P"),
        ("gif", "P"),
        ("jpg", "CMYK"),
    ],
)
def test_formats_and_modes_give_bgr(tmp_path, suffix, mode):
    image = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / f"photo.{suffix}")
    assert_looks_like(read_image(tmp_path / f"photo.{suffix}"), BGR)


@pytest.mark.parametrize(("name", "scale"), [("a.jpg", 1), ("a.png", 1), ("a.png", 257)])
def test_grey_of_8_and_16_bits(tmp_path, name, scale):
    grey = RGB[..., 0]
    Image.fromarray(grey if scale == 1 else grey.astype(np.uint16) * scale).save(tmp_path / name)
    assert_looks_like(read_image(tmp_path / name), np.dstack([grey] * 3))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_agrees_with_pillow(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"photo.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))[..., ::-1]
        assert_looks_like(as_bgr(image), expected)
    assert_looks_like(read_image(path), expected)


def test_the_content_decides_the_format_whatever_the_name(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "été 顔.JPG", format="PNG")
    np.testing.assert_array_equal(as_bgr(str(tmp_path / "été 顔.JPG")), BGR)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_a_cut_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    write_image(path, np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cut.{suffix}: "):
        read_image(path)


def test_what_is_no_image_is_named(tmp_path):
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    for name, cause in (("page.jpg", "not an image"), ("gone.jpg", "No such file")):
        with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    write_image(tmp_path / "big.jpg", BGR)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(ValueError, match="big.jpg: .*48 x 32 is over 1,000 pixels"):
        read_image(tmp_path / "big.jpg")


def test_arrays():
    grey = RGB[..., 0]
    assert as_bgr(RGB) is RGB
    np.testing.assert_array_equal(as_bgr(np.dstack([RGB, grey])), RGB)
    np.testing.assert_array_equal(as_bgr(RGB.astype(np.uint16) * 257), RGB)
    for array in (grey, grey[..., None]):
        np.testing.assert_array_equal(as_bgr(array), np.dstack([grey] * 3))


@pytest.mark.parametrize(
    ("array", "cause"),
    [(RGB / 255, "uint8"), (RGB[:0], "empty"), (RGB.transpose(2, 0, 1), r"\(3, 32, 48\)")],
)
def test_bad_arrays(array, cause):
    with pytest.raises(ValueError, match=cause):
        as_bgr(array)


def test_what_is_no_image_at_all():
    with pytest.raises(TypeError, match="not NoneType"):
        as_bgr(None)


def test_writing_makes_folders_and_leaves_only_the_image(tmp_path):
    write_image(tmp_path / "new/photo.PNG", BGR)
    np.testing.assert_array_equal(read_image(tmp_path / "new/photo.PNG"), BGR)
    with pytest.raises(ValueError, match="photo.txt: cannot write this format"):
        write_image(tmp_path / "new/photo.txt", BGR)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["photo.PNG"]
