import subprocess
import sys
import time
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from mmdvln.media import VideoReader, VideoWriter
from tests.media.films import RATE, beep_and_end, film, number_of, picture
from tests.servers import http_server, rtsp_server


def write(path, count=40):
    noise = np.random.default_rng(0).integers(0, 40, (count, 48, 64, 3), np.uint8)
    with VideoWriter(path, 20) as film:
        for index in range(count):
            film.write(noise[index] + np.uint8(5 * index))
    return path


@pytest.mark.parametrize("name", ["a.mp4", "顔 é.avi", "12:30.mkv", "b.MOV"])
def test_round_trip(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with VideoReader(write(name)) as video:
        frames = list(video)
    assert (video.fps, video.length) == (20, 40)
    assert [frame.number for frame in frames] == list(range(40))
    assert frames[10].time == pytest.approx(0.5)
    assert frames[10].image.mean() == pytest.approx(70, abs=5)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.avi"])
def test_a_truncated_video_is_named(tmp_path, name):
    path = write(tmp_path / name)
    assert len(read(path)) == 40
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"{name}: .*truncated"), VideoReader(path) as video:
        list(video)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_a_tag_that_is_not_utf8(tmp_path, name):
    path = film(tmp_path / name)
    assert b"Lavf" in path.read_bytes()  # The muxer's name, in the tag "encoder".
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4\xff\xe9"))
    assert len(read(path)) == 40


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="none.mp4"):
        VideoReader(tmp_path / "none.mp4")


def test_what_cannot_be_written(tmp_path):
    with pytest.raises(ValueError, match="a.gif: .*.mp4"):
        VideoWriter(tmp_path / "a.gif", 20)
    with pytest.raises(OSError, match="cannot be written"):
        write(tmp_path / "absent" / "a.mp4")


def read(source, most=None, **options):
    with VideoReader(source, **options) as video:
        return list(islice(video, most))


def redraw(source, path, most=None):
    with VideoReader(source) as video, VideoWriter(path, video.fps, video) as out:
        for frame in islice(video, most):
            out.write(frame.image, frame.time)
    return path


KINDS = [
    ("a.avi", "libx264"),
    ("a.mkv", "libx264"),
    ("a.mts", "libx264"),
    ("a.mpg", "mpeg2video"),
    ("a.wmv", "wmv2"),
    ("a.webm", "libvpx"),
]


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_times_rise_to_the_last_frame(tmp_path, name, codec):
    frames = read(film(tmp_path / name, codec=codec))
    assert_allclose([frame.time for frame in frames], np.arange(40) / RATE, atol=2e-3)
    assert_allclose([number_of(frame.image) for frame in frames], range(40), atol=1)


def read_until_the_cut(path, size):
    """The numbers of the frames that come before the error."""
    path.write_bytes(path.read_bytes()[:size])
    numbers = []
    with VideoReader(path) as video, pytest.raises(ValueError, match=f"{path.name}: .*truncated"):
        numbers.extend(number_of(frame.image) for frame in video)
    return numbers


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.avi", "libx264"), ("a.mkv", "libx264"), ("a.flv", "libx264"), ("a.webm", "libvpx")],
)
@pytest.mark.parametrize("share", [0.6, 0.75])
def test_a_file_shorter_than_it_states_gives_its_frames_and_an_error(tmp_path, name, codec, share):
    path = film(tmp_path / name, range(100), codec)
    numbers = read_until_the_cut(path, int(share * path.stat().st_size))
    assert len(numbers) < 100
    assert_allclose(numbers[:15], range(15), atol=1)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mts", "mpeg2video"), ("a.mpg", "mpeg2video"), ("a.wmv", "wmv2")]
)
def test_a_file_of_no_stated_length_is_reported_if_the_cut_tears_a_frame(tmp_path, name, codec):
    path = film(tmp_path / name, codec=codec, tiles=6)
    with av.open(str(path)) as clip:
        later = [packet for packet in clip.demux() if packet.pos][20:]
    torn = max(later, key=lambda packet: packet.size)
    numbers = read_until_the_cut(path, torn.pos + torn.size // 2)
    assert len(numbers) < 40
    assert_allclose(numbers[:20], range(20), atol=1)


def test_joined_recordings_go_on_in_time(tmp_path):
    path = film(tmp_path / "a.mts")
    path.write_bytes(2 * path.read_bytes())
    assert_allclose([frame.time for frame in read(path)], np.arange(80) / RATE, atol=2e-3)


def test_an_edit_list_is_no_damage(tmp_path):
    frames = read(film(tmp_path / "trimmed.mp4", start=-25))
    assert len(frames) == 15 and frames[0].time == 0 and number_of(frames[0].image) == 25


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_a_copy_is_h264_with_all_the_sound_in_its_place(tmp_path, suffix):
    source = film(tmp_path / "longer_sound.mkv", sound=3.0)
    copy = redraw(source, tmp_path / f"copy{suffix}")
    with av.open(str(copy)) as clip:
        assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
        assert clip.streams.video[0].codec_context.format.name == "yuv420p"
    assert len(read(copy)) == 40
    assert_allclose(beep_and_end(copy), (1.0, 3.0), atol=0.1)


def test_a_copy_that_stops_early_stops_its_sound(tmp_path):
    copy = redraw(film(tmp_path / "a.mp4", sound=3.0), tmp_path / "copy.mp4", most=30)
    assert_allclose(beep_and_end(copy), (1.0, 1.2), atol=0.06)


@pytest.mark.parametrize(
    ("ticks", "rate"), [(range(30), Fraction(119937, 1000)), ([0, 1, 2, 20, 21, 50], RATE)]
)
def test_a_copy_keeps_the_timing(tmp_path, ticks, rate):
    copy = redraw(film(tmp_path / "a.mp4", ticks, rate=rate), tmp_path / "copy.mp4")
    assert_allclose([f.time for f in read(copy)], np.array(ticks) / float(rate), atol=1e-4)


def test_an_odd_size_and_pure_colours(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 25) as out:
        out.write(np.full((721, 1281, 3), (20, 200, 40), np.uint8))
    ((image, _, _),) = read(tmp_path / "a.mp4")
    assert image.shape == (722, 1282, 3)
    assert_allclose(image[-1, -1], (20, 200, 40), atol=4)


def test_a_phones_rotation_agrees_with_opencv(tmp_path):
    path = tmp_path / "a.mp4"
    with VideoWriter(path, 25) as out:
        out.write(np.pad(picture(50), ((0, 16), (0, 32), (0, 0))))
    content, one = bytearray(path.read_bytes()), 1 << 16
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, one, 0, -one, 0], ">i4").tobytes()
    path.write_bytes(content)
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    assert read(path)[0].image.shape == (96, 64, 3)
    assert_allclose(read(path)[0].image.astype(int), capture.read()[1], atol=6)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_has_its_frames_and_their_times(tmp_path, suffix):
    first, *rest = (Image.fromarray(picture(number)) for number in (0, 10, 20))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=[50, 200, 50])
    frames = read(tmp_path / f"a.{suffix}")
    assert [(number_of(f.image), f.time) for f in frames] == [(0, 0), (10, 0.05), (20, 0.25)]


def test_a_playlist_named_like_a_video_reaches_no_server(tmp_path):
    asked = []
    with http_server(asked.append) as server:
        (tmp_path / "a.mp4").write_text(f"ffconcat version 1.0\nfile http://{server}/a.ts\n")
        with pytest.raises(ValueError, match="a.mp4"):
            read(tmp_path / "a.mp4")
    assert not asked


@pytest.mark.parametrize("breaks", [0, 2])
def test_a_file_over_http_comes_whole_and_once_through_breaks(tmp_path, breaks):
    content = film(tmp_path / "a.mkv", range(50), "mpeg4").read_bytes()
    sizes = [len(content) * (index + 1) // 3 for index in range(breaks)]

    def answer(request):
        return 200, {"Content-Length": len(content)}, content[: sizes.pop(0) if sizes else None]

    with http_server(answer) as server:
        frames = read(f"http://{server}/a.mkv")
    assert not sizes and [frame.number for frame in frames] == list(range(50))
    assert_allclose([frame.time for frame in frames], np.arange(50) / RATE, atol=2e-3)


def test_a_stream_opens_without_a_warning(tmp_path):
    """In a process of its own, since pytest drops the filters that an import sets."""
    content = film(tmp_path / "a.mts").read_bytes()
    code = "import sys; from mmdvln.media import VideoReader as V; print(len(list(V(sys.argv[1]))))"
    with http_server(lambda request: (200, {"Content-Length": len(content)}, content)) as server:
        words = [sys.executable, "-c", code, f"http://{server}/a.mts"]
        run = subprocess.run(words, capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == ("40", "")


def test_a_recording_of_unstated_length_is_not_played_for_ever(tmp_path):
    content = film(tmp_path / "a.mts").read_bytes()
    with http_server(lambda request: (200, {}, content)) as server:
        assert len(read(f"http://{server}/live", most=200)) == 40


def test_a_motion_jpeg_camera_is_followed_through_breaks():
    jpeg = cv2.imencode(".jpg", picture(7))[1].tobytes()
    part = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (
        len(jpeg),
        jpeg,
    )
    headers = {"Content-Type": "multipart/x-mixed-replace; boundary=x"}
    with http_server(lambda request: (200, headers, 10 * part)) as server:
        frames = read(f"http://{server}/camera", most=25)
    assert len(frames) == 25 and np.diff([frame.time for frame in frames]).min() > 0


def test_an_rtsp_camera_is_followed_through_a_break_until_it_is_gone(tmp_path):
    with av.open(str(write(tmp_path / "a.avi", 30))) as clip:
        packets = [bytes(packet) for packet in clip.demux() if packet.size]
    frames = []
    with (
        rtsp_server([packets, packets]) as server,
        VideoReader(f"rtsp://me:secret@{server}/door", retries=1) as video,
        pytest.raises(ValueError, match=f"^rtsp://{server}/door: .*gave up after") as error,
    ):
        for frame in video:
            frames.append(frame)
    assert video.live and len(frames) == 60 and "secret" not in str(error.value)
    assert_allclose(np.diff([frame.time for frame in frames]), 0.04, atol=0.03)


def test_a_silent_server_and_a_missing_page_are_named():
    with (
        http_server(lambda request: time.sleep(3)) as server,
        pytest.raises(ValueError, match=f"{server}/a: .*no answer in time"),
    ):
        read(f"http://{server}/a", timeout=0.3)
    with (
        http_server(lambda request: (404, {}, b"")) as server,
        pytest.raises(ValueError, match="404"),
    ):
        read(f"http://{server}/a")
