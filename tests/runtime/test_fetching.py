"""Where the detector comes from: the download, from a stand-in for the hub, and yuface."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from matplotlib.cbook import get_sample_data

from mmdvln.runtime import yunet
from tests.servers import http_server

pytestmark = pytest.mark.slow  # Each starts a process.

PORTRAIT = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
ADDRESS = f"/{yunet.HUB_REPOSITORY}/resolve/{yunet.HUB_REVISION}/{yunet.HUB_FILE}"


def hub(content, asked):
    def answer(request):
        asked.append(request.path)
        headers = {"X-Repo-Commit": yunet.HUB_REVISION, "Content-Length": len(content)}
        headers["ETag"] = f'"{hashlib.sha256(content).hexdigest()}"'
        return (200, headers, content) if request.path == ADDRESS else (404, {}, b"")

    return http_server(answer)


@pytest.fixture
def command(tmp_path):
    """Runs mmdvln as on a machine with an empty cache and no yuface."""

    def run(server, *arguments, **more):
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://{server}", **more}
        code = "import sys; sys.modules['yuface'] = None; from mmdvln.cli import main"
        line = [sys.executable, "-c", f"{code}; sys.exit(main())", *arguments]
        return subprocess.run(line, env=env | {"NO_PROXY": "*"}, capture_output=True, text=True)

    return run


def test_the_first_use_downloads_the_pinned_file_once(command, real_data):
    asked = []
    with hub((real_data / "yunet.onnx").read_bytes(), asked) as server:
        first = command(server, "predict", PORTRAIT)
        assert len(json.loads(first.stdout)["faces"]) == 1 and ADDRESS in asked
        asked.clear()
        assert command(server, "predict", PORTRAIT).stdout == first.stdout and not asked


def test_fetch_saves_a_copy_and_repairs_a_damaged_cache(command, real_data, tmp_path):
    content = (real_data / "yunet.onnx").read_bytes()
    with hub(content, []) as server:
        with open(command(server, "fetch").stdout.strip(), "wb") as cached:
            cached.write(b"damaged")
        assert command(server, "fetch", "--out", str(tmp_path / "y.onnx")).returncode == 0
    assert (tmp_path / "y.onnx").read_bytes() == content


def test_another_file_is_refused(command):
    with hub(b"something else", []) as server:
        done = command(server, "fetch")
    assert done.returncode == 2 and "SHA-256" in done.stderr


def test_offline_the_error_says_what_to_do(command):
    with hub(b"", []) as server:
        done = command(server, "predict", PORTRAIT, HF_HUB_OFFLINE="1")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "mmdvln fetch" in done.stderr and "--detector" in done.stderr


def test_without_avx2_yuface_is_left_alone():
    pytest.importorskip("yuface")
    if not shutil.which("qemu-x86_64"):
        pytest.skip("qemu-x86_64 is not installed")
    code = "from mmdvln.runtime.detection.yunet import _yuface_library as find; print(find() is None)"
    line = ["qemu-x86_64", "-cpu", "Nehalem", os.path.realpath(sys.executable), "-c", code]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_CORETYPE": "Nehalem"}
    assert subprocess.check_output(line, env=env, text=True) == "True\n"
