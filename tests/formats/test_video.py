import numpy as np
import pytest

from mmdvln.formats.video import VideoReader, VideoWriter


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
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"{name}: .*truncated"), VideoReader(path) as video:
        list(video)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="none.mp4"):
        VideoReader(tmp_path / "none.mp4")


def test_what_cannot_be_written(tmp_path):
    with pytest.raises(ValueError, match="a.gif: .*.mp4"):
        VideoWriter(tmp_path / "a.gif", 20)
    with pytest.raises(OSError, match="cannot be written"):
        write(tmp_path / "absent" / "a.mp4")
    with VideoWriter(tmp_path / "a.avi", 20) as film, pytest.raises(ValueError, match="the first"):
        film.write(np.zeros((48, 64, 3), np.uint8))
        film.write(np.zeros((64, 64, 3), np.uint8))
