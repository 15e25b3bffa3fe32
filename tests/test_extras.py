"""What an install without an extra does, and says."""

import json
import shutil
import subprocess
import sys

import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image

from mmdvln.cli import main
from mmdvln.media import VideoWriter, read_image


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def without(monkeypatch):
    """Makes modules look as if they were not installed."""

    def hide(*modules):
        for name in modules:
            monkeypatch.setitem(sys.modules, name, None)

    return hide


def ftyp(brand):
    return b"\0\0\0\x18ftyp" + brand + b"\0\0\0\0mif1" + brand


def test_a_folder_goes_on_past_its_video_and_its_heic(tmp_path, without, capsys):
    without("av", "pillow_heif")
    (tmp_path / "a.mp4").write_bytes(ftyp(b"isom"))
    (tmp_path / "b.heic").write_bytes(ftyp(b"heic"))
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "c.jpg")
    assert main(["predict", ".", "-q", "--draw", "drawn"]) == 1
    out, err = capsys.readouterr()
    video, heic = err.splitlines()
    assert "a.mp4" in video and video.endswith('pip install ".[video]"')
    assert "b.heic" in heic and heic.endswith('pip install ".[heic]"')
    assert len(json.loads(out)["faces"]) == 1
    assert [path.name for path in (tmp_path / "drawn").iterdir()] == ["c.jpg"]


@pytest.mark.parametrize(
    ("command", "missing", "extra"),
    [
        ("adapt faces --name mine --out mine.onnx", "onnx", "data"),
        ("inspect faces", "scipy", "data"),
        ("init faces", "scipy", "data"),
        ("evaluate faces --plot ced.png", "matplotlib", "data"),
        ("fetch", "huggingface_hub", "hub"),
        ("train mine.py", "mmpose", "train"),
        ("test mine.py --cfg-options seed=1", "mmpose", "train"),
        ("export mine.py --out mine.onnx", "mmpose", "train,deploy"),
    ],
)
def test_a_command_names_its_extra_before_it_starts(command, missing, extra, without, capsys):
    without(missing)
    assert main(command.split()) == 2
    message = capsys.readouterr().err
    assert f"needs {missing}" in message and message.endswith(f'pip install ".[{extra}]"\n')


def test_a_program_can_catch_an_import_error(without):
    without("av")
    with pytest.raises(ImportError, match=r'clip.mp4.*pip install "\.\[video\]"'):
        VideoWriter("clip.mp4", 25)


@pytest.mark.skipif(".avif" in Image.registered_extensions(), reason="this Pillow reads AVIF")
def test_an_avif_file_asks_for_a_newer_pillow(tmp_path):
    (tmp_path / "a.avif").write_bytes(ftyp(b"avif"))
    with pytest.raises(ValueError, match=r'a.avif.*pip install "pillow>=11.3"'):
        read_image("a.avif")


@pytest.mark.parametrize("library", ["libGL.so.1", "libgthread-2.0.so.0"])
def test_a_missing_system_library_gets_its_command(library, tmp_path):
    cause = f"{library}: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({cause!r})")
    command, script = (
        subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
        for words in (["-m", "mmdvln", "predict", "a.jpg"], ["-c", "from mmdvln import Landmarker"])
    )
    assert command.returncode == 2 and len(command.stderr.splitlines()) == 1
    for message in (command.stderr, script.stderr.splitlines()[-1]):
        assert library in message and "apt-get install libgl1 libglib2.0-0" in message
