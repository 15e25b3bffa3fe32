"""A video is read as a player shows it."""

from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln.media import VideoReader, VideoWriter
from tests.media.test_video import read, redraw

MARKED = np.zeros((48, 64, 3), np.uint8)
MARKED[:16, :16] = 255
COLOURS = np.array([(200, 120, 90), (60, 40, 30), (128, 128, 128), (30, 90, 210)])
BT709_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]


def clip(path, image, codec="libx264", pix_fmt="yuv420p", source="bgr24", **settings):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, pix_fmt=pix_fmt)
        stream.codec_context.height, stream.codec_context.width = image.shape[:2]
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for number in range(5):
            frame = av.VideoFrame.from_ndarray(image, source)
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def with_matrix(path, a, b, c, d):
    """ISO 14496-12 shows the point (x, y) at (a x + c y, b x + d y)."""
    content = bytearray(path.read_bytes())
    place = content.index(b"tkhd") + 44
    content[place : place + 20] = (np.array([a, b, 0, c, d]) * 65536).astype(">i4").tobytes()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_turn_and_reflection(tmp_path, across, down, transposed):
    matrix = (0, down, across, 0) if transposed else (across, 0, 0, down)
    frames = read(with_matrix(clip(tmp_path / "a.mp4", MARKED), *matrix))
    shown = (MARKED.swapaxes(0, 1) if transposed else MARKED)[::down, ::across]
    assert_allclose([frame.image for frame in frames], [shown] * 5, atol=20)


def test_a_turn_by_any_angle(tmp_path):
    image = read(with_matrix(clip(tmp_path / "a.mp4", MARKED), 0.8, 0.6, -0.6, 0.8))[0].image
    assert image.shape == (77, 80, 3)
    assert_allclose(np.argwhere(image[..., 1] > 128).mean(axis=0), (10.8, 29.9), atol=0.5)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(("shape", "size"), [("2", (48, 128)), ("2/3", (72, 64))])
def test_oblong_pixels_are_made_square_and_stay_so_in_a_copy(tmp_path, name, shape, size):
    path = clip(tmp_path / name, MARKED, sample_aspect_ratio=Fraction(shape))
    for video in (path, redraw(path, tmp_path / "copy.mp4")):
        mark = read(video)[-1].image[..., 1] > 128
        assert mark.shape == size
        assert (mark[:, 0].sum(), mark[0].sum()) == (size[0] / 3, size[1] / 4)


def test_pixels_are_stretched_before_they_are_turned(tmp_path):
    path = clip(tmp_path / "a.mp4", MARKED, sample_aspect_ratio=Fraction(2))
    assert read(with_matrix(path, 0, 1, -1, 0))[0].image.shape == (128, 48, 3)


def test_stretching_keeps_to_the_limit(tmp_path, monkeypatch):
    path = clip(tmp_path / "a.mp4", MARKED, sample_aspect_ratio=Fraction(2))
    monkeypatch.setattr("mmdvln.media.images.MAX_FRAME_PIXELS", 6000)
    with pytest.raises(ValueError, match="a.mp4: .*128 x 48 has over 6,000 pixels"):
        read(path)


def test_a_broadcast_that_changes_its_shape_and_size(tmp_path):
    parts = [
        clip(tmp_path / "1.ts", MARKED),
        clip(tmp_path / "2.ts", MARKED, sample_aspect_ratio=Fraction(2)),
        clip(tmp_path / "3.ts", MARKED[::2, ::2].copy()),
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    widths = [frame.image.shape[1] for frame in read(tmp_path / "a.ts")]
    assert widths == [64] * 5 + [128] * 5 + [32] * 5


def test_a_frame_of_another_size_is_written_between_bars(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 25) as film:
        film.write(MARKED)
        film.write(np.full((96, 64, 3), 200, np.uint8))
    assert_allclose(read(tmp_path / "a.mp4")[1].image[24, 8::16, 1], [0, 200, 200, 0], atol=6)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    luminance = nits @ (0.2627, 0.678, 0.0593) / 1000
    scene = nits / 1000 * luminance[:, None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def wide_clip(path, signal, transfer):
    """A stripe for each of BT.2020's colours, in 10 bits."""
    luma = signal @ (0.2627, 0.678, 0.0593)
    yuv = np.stack([luma, (signal[:, 2] - luma) / 1.8814, (signal[:, 0] - luma) / 1.4746], 1)
    codes = np.round(yuv * (876, 896, 896) + (64, 512, 512)).astype(np.uint16)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0"}, pix_fmt="yuv420p10le")
        stream.codec_context.height, stream.codec_context.width = 16, 16 * len(signal)
        frame = av.VideoFrame(stream.codec_context.width, 16, "yuv420p10le")
        for plane, row in zip(frame.planes, codes.T, strict=True):
            stripes = np.resize(row.repeat(plane.height), plane.line_size // 2)
            plane.update(np.tile(stripes, plane.height))
        for tagged in (stream.codec_context, frame):
            tagged.colorspace, tagged.color_primaries, tagged.color_trc = 9, 9, transfer
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(
    ("transfer", "curve"), [(16, pq), (18, hlg), (14, lambda nits: (nits / 203) ** (1 / 2.4))]
)
def test_hdr_and_wide_gamut_look_like_an_ordinary_recording(tmp_path, transfer, curve):
    nits = 203 * (COLOURS / 255) ** 2.4 @ np.transpose(BT709_TO_BT2020)
    image = read(wide_clip(tmp_path / "a.mp4", curve(nits), transfer))[0].image
    assert_allclose(image[8, 8::16, ::-1], COLOURS, atol=4)


def test_highlights_are_rolled_off_and_not_clipped(tmp_path):
    nits = np.array([203, 300, 1000, 10_000])[:, None].repeat(3, axis=1)
    image = read(wide_clip(tmp_path / "a.mp4", pq(nits), 16))[0].image
    assert_allclose(image[8, 8::16, 1], [238, 246, 253, 254], atol=1)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_what_is_transparent_shows_black(tmp_path, name, codec, pix_fmt):
    bgra = np.dstack([np.full_like(MARKED, 200), MARKED[..., 0]])
    with VideoReader(clip(tmp_path / name, bgra, codec, pix_fmt, "bgra")) as video:
        assert_allclose([f.image[8, 8::32, 1] for f in video], [(200, 0)] * 5, atol=4)
