"""An image is read as a viewer shows it."""

import io
import struct
import warnings

import cv2
import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mmdvln.media import VideoReader, as_bgr, images, read_image
from tests.media.films import png

pillow_heif.register_heif_opener()  # To write the files.

NEEDS_MPO = pytest.mark.skipif(
    int(Image.__version__.split(".")[0]) < 11, reason="an older Pillow writes MPO wrongly"
)
WHITE, SKIN = [255] * 3, [90, 120, 200]
# Blocks of one colour: opaque, half transparent and erased.
RGBA = np.uint8([[(200, 120, 90, alpha) for alpha in (255, 128, 0)]]).repeat(16, 0).repeat(16, 1)


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def plain(level, size=(8, 8)):
    return Image.new("RGB", size, (level,) * 3)


@pytest.mark.parametrize("form", ["png", "webp", "tiff", "avif", "heif", "pil", "array", "deep"])
def test_what_is_transparent_shows_white(form):
    image, bgra = Image.fromarray(RGBA), RGBA[..., [2, 1, 0, 3]]
    deep = cv2.imencode(".png", bgra.astype(np.uint16) * 257)[1].tobytes()
    sources = {"pil": image, "array": bgra, "deep": deep}
    source = sources[form] if form in sources else saved(image, form, exact=True, quality=95)
    assert_allclose(as_bgr(source)[8, 8::16], [SKIN, (172, 187, 227), WHITE], atol=4)


@pytest.mark.parametrize("mode", ["LA", "La", "RGBa", "P"])
def test_other_modes_with_alpha(mode):
    image = Image.fromarray(RGBA)
    opaque, _, erased = as_bgr(image.convert("LA" if mode == "La" else "RGBA").convert(mode))[
        8, 8::16
    ]
    assert erased.tolist() == WHITE and opaque.mean() == pytest.approx(138, abs=4)


@pytest.mark.parametrize(
    ("bits", "colour_type", "row", "chunks"),
    [
        (8, 0, b"\x55\x10", {"tRNS": b"\0\x10"}),
        (4, 0, b"\x51", {"tRNS": b"\0\1"}),
        (16, 0, b"\x55\x01\x55\x00", {"tRNS": b"\x55\0"}),
        (8, 2, b"\x55\x55\x55\1\2\3", {"tRNS": b"\0\1\0\2\0\3"}),
        (16, 2, b"\x55\0" * 3 + b"\x55\1\x55\2\x55\3", {"tRNS": b"\x55\1\x55\2\x55\3"}),
        (8, 3, b"\0\1", {"PLTE": b"\x55" * 6, "tRNS": b"\xff\0"}),
    ],
)
def test_a_colour_that_stands_for_transparent(bits, colour_type, row, chunks):
    assert as_bgr(png(2, bits, colour_type, row, **chunks)).tolist() == [[[0x55] * 3, WHITE]]


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animations_transparency(tmp_path, suffix):
    first, second = Image.fromarray(RGBA), Image.fromarray(RGBA[:, ::-1] // np.uint8([2, 2, 2, 1]))
    path = tmp_path / f"a.{suffix}"
    first.save(path, save_all=True, append_images=[second], disposal=2 if suffix == "gif" else 0)
    with VideoReader(path) as video:
        ends = [frame.image[8, 8::32] for frame in video]
    assert_allclose(ends, [[SKIN, WHITE], [WHITE, (45, 60, 100)]], atol=5)


def test_an_array_whose_fourth_channel_is_empty_says_so():
    with pytest.warns(UserWarning, match="wholly transparent"):
        assert as_bgr(RGBA[:, 32:]).min() == 255


@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
@pytest.mark.parametrize(
    ("white", "value", "shown"),
    [(4095, 2048, 128), (4095, 200, 12), (1000, 500, 128), (65535, 2048, 128), (65535, 8192, 128)],
)
def test_netpbm_of_any_depth(magic, white, value, shown):
    colour = magic in ("P3", "P6")
    samples = np.array([value, 0, 0] if colour else [value], ">u2")
    body = samples.tobytes() if magic > "P3" else " ".join(map(str, samples)).encode()
    header = f"{magic}\n# a camera\n1 1\n{white}\n".encode()
    assert as_bgr(header + body).tolist() == [[[0, 0, shown] if colour else [shown] * 3]]
    with pytest.raises(ValueError, match="cannot read the image"):
        as_bgr(header)


@pytest.mark.parametrize(
    ("bits", "photometric", "data", "shown"),
    [
        (12, 1, b"\x20\x01\x00", [32, 16]),
        (16, 0, struct.pack("<2H", 0, 0xC000), [255, 63]),
        (32, 1, struct.pack("<2I", 0xC000_0000, 0x4000_0000), [192, 64]),
    ],
)
def test_grey_tiffs_of_odd_depths(bits, photometric, data, shown):
    tags = {256: 2, 257: 1, 258: bits, 262: photometric, 273: 8, 278: 1, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 16) + data.ljust(8, b"\0")
    content = start + struct.pack("<H", len(tags)) + entries + bytes(4)
    assert as_bgr(content)[0, :, 0].tolist() == shown


@pytest.mark.parametrize("form", ["png", "heif", "avif"])
def test_an_hdr_photo_is_tone_mapped(form):
    signal = np.array([0.4872, 0.4142, 0.3545])  # The skin's colour in PQ and BT.2020.
    image = Image.new("RGB", (16, 16), tuple(np.round(255 * signal).astype(int)))
    if form == "png":
        content = png(1, 16, 2, (65535 * signal).astype(">u2").tobytes(), cICP=b"\x09\x10\0\1")
    else:
        content = bytearray(saved(image, form, quality=100, save_nclx_profile=True))
        place = content.index(b"colrnclx") + 8
        content[place : place + 4] = struct.pack(">HH", 9, 16)
    assert_allclose(as_bgr(content)[0, 0], SKIN, atol=5)


@pytest.mark.parametrize("name", ["a.tif", "a.heic", pytest.param("a.jpg", marks=NEEDS_MPO)])
def test_every_picture_of_a_file_is_a_frame(tmp_path, name):
    form = "MPO" if name == "a.jpg" else None
    plain(40).save(tmp_path / name, form, save_all=True, append_images=[plain(120), plain(200)])
    with VideoReader(tmp_path / name) as video:
        assert_allclose(
            [(f.image.mean(), f.time) for f in video], [(40, 0), (120, 1), (200, 2)], 0.03
        )
    with pytest.warns(UserWarning, match=f"{name} has more pictures"):
        assert read_image(tmp_path / name).mean() == pytest.approx(40, abs=2)


def test_pages_have_their_own_sizes_and_depths(tmp_path):
    pages = [np.full((4, 6, 3), 50, np.uint8), np.full((9, 5, 3), 2048, np.uint16)]
    cv2.imwritemulti(str(tmp_path / "a.tif"), pages)
    with VideoReader(tmp_path / "a.tif") as video:
        first, second = (frame.image for frame in video)
    assert_array_equal(first, pages[0])
    assert_array_equal(second, pages[1] >> 4)


@pytest.mark.parametrize("form", ["TIFF", pytest.param("MPO", marks=NEEDS_MPO)])
def test_a_preview_is_no_page(form):
    options = {"save_all": True, "append_images": [plain(40, (4, 4))], "tiffinfo": {254: 1}}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert as_bgr(saved(plain(40), form, **options)).shape == (8, 8, 3)


@pytest.mark.filterwarnings("ignore:.*EXIF", "ignore:Truncated")
def test_a_tiff_that_is_cut_between_pages_gives_those_before_and_an_error(tmp_path):
    content = saved(plain(40), "TIFF", save_all=True, append_images=[plain(120)])
    (tmp_path / "a.tif").write_bytes(content[: len(content) // 2 + 12])
    frames = []
    with VideoReader(tmp_path / "a.tif") as video, pytest.raises(ValueError, match="a.tif: "):
        frames.extend(frame.image.mean() for frame in video)
    assert frames == [40]


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_has_a_videos_limit(tmp_path, monkeypatch, suffix):
    plain(40).save(tmp_path / f"a.{suffix}", save_all=True, append_images=[plain(120)])
    monkeypatch.setattr(images, "MAX_FRAME_PIXELS", 63)
    with pytest.raises(ValueError, match=f"a.{suffix}: .*8 x 8 has over 63 pixels"):
        VideoReader(tmp_path / f"a.{suffix}")


def test_a_gif_whose_later_frame_outgrows_the_limit(tmp_path, monkeypatch):
    content = bytearray(saved(plain(40), "GIF", save_all=True, append_images=[plain(120)]))
    content[content.rindex(b",\0\0\0\0\x08\0\x08\0") + 1] = 92  # Its left edge.
    (tmp_path / "a.gif").write_bytes(content)
    monkeypatch.setattr(images, "MAX_FRAME_PIXELS", 64)
    with VideoReader(tmp_path / "a.gif") as video, pytest.raises(ValueError, match="100 x 8"):
        list(video)
