import io
import struct

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from mmdvln.media import as_bgr, image_header, images, read_image, write_image
from tests.media.films import png

COLOURS = np.array([[[250, 0, 0], [0, 250, 0], [0, 0, 250]], [[0] * 3, [128] * 3, [255] * 3]])
RGB = COLOURS.repeat(16, axis=0).repeat(16, axis=1).astype(np.uint8)
BGR = RGB[..., ::-1]

pillow_heif.register_heif_opener()  # To write the files.


def assert_looks_like(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, np.uint8)
    np.testing.assert_allclose(found[8::16, 8::16].astype(int), expected[8::16, 8::16], atol=8)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *(
            (suffix, "RGB")
            for suffix in ("jpg", "png", "webp", "bmp", "tif", "ppm", "avif", "HEIC")
        ),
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


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_a_cut_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path)
    assert read_image(path).shape == (64, 64, 3)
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
    np.testing.assert_array_equal(as_bgr(np.dstack([RGB, np.full_like(grey, 255)])), RGB)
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


@pytest.mark.parametrize("suffix", ["avif", "heic"])
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_phones_photo_is_turned_once(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.png", f"a.{suffix}"):
        Image.fromarray(RGB).save(tmp_path / name, exif=exif.tobytes(), quality=95)
    assert_looks_like(read_image(tmp_path / f"a.{suffix}"), read_image(tmp_path / "a.png"))
    sizes = {image_header(tmp_path / name).size for name in ("a.png", f"a.{suffix}")}
    assert len(sizes) == 1


def test_bytes_and_open_files(tmp_path):
    write_image(tmp_path / "a.png", BGR)
    content, just_written = (tmp_path / "a.png").read_bytes(), io.BytesIO()
    just_written.write(content)
    with open(tmp_path / "a.png", "rb") as file:
        for source in (content, bytearray(content), memoryview(content), file, just_written):
            np.testing.assert_array_equal(as_bgr(source, "rgb"), BGR)
    with pytest.raises(ValueError, match="An image of 4 bytes: not an image"):
        as_bgr(b"text")
    with open(tmp_path / "a.png") as text, pytest.raises(TypeError, match="binary mode"):
        as_bgr(text)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_16_keep_their_brightness(bits):
    deep = BGR.astype(np.uint16) << (bits - 8)
    np.testing.assert_array_equal(as_bgr(deep), BGR)
    np.testing.assert_array_equal(as_bgr(Image.fromarray(deep[..., 0]))[..., 0], BGR[..., 0])
    with_alpha = np.dstack([deep, np.full_like(deep[..., 0], 0xFFFF)])
    uncompressed = [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    for suffix, options in ((".png", []), (".tif", []), (".tif", uncompressed)):
        for pixels, wanted in ((deep, BGR), (with_alpha, BGR), (deep[..., 0], BGR[..., [0] * 3])):
            found = as_bgr(cv2.imencode(suffix, pixels, options)[1].tobytes())
            np.testing.assert_array_equal(found, wanted)


def test_twelve_bits_of_grey_with_alpha():
    content = png(2, 16, 4, struct.pack(">4H", 0x0AB0, 0xFFFF, 0x0120, 0x8000))
    assert as_bgr(content).tolist() == [[[0xAB] * 3, [(0x12 + 0xFF) // 2] * 3]]


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".png"])
@pytest.mark.parametrize("height", [50, 1100], ids=["whole", "in strips"])
def test_the_pixels_are_opencvs(suffix, height):
    noise = np.random.default_rng(0).integers(0, 255, (30, 30, 3), np.uint8)
    encoded = cv2.imencode(suffix, cv2.resize(noise, (501, height)))[1]
    found = as_bgr(encoded.tobytes())
    assert found.flags.writeable and np.array_equal(found, cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def test_an_animation_read_as_an_image_says_so(tmp_path):
    Image.fromarray(RGB).save(
        tmp_path / "a.gif", save_all=True, append_images=[Image.fromarray(BGR)]
    )
    with pytest.warns(UserWarning, match="a.gif is an animation"):
        assert_looks_like(read_image(tmp_path / "a.gif"), BGR)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_header_turns_points_as_the_pixels_turn(tmp_path, orientation, suffix):
    pixels, exif = np.zeros((8, 12, 3), np.uint8), Image.Exif()
    pixels[2, 3], exif[0x0112] = 255, orientation
    Image.fromarray(pixels).save(tmp_path / f"a{suffix}", exif=exif)
    header, upright = image_header(tmp_path / f"a{suffix}"), read_image(tmp_path / f"a{suffix}")
    assert header.size == upright.shape[1::-1]
    ((x, y),) = header.upright(np.array([[3, 2]]))
    assert upright[y, x, 1] == upright[..., 1].max()
