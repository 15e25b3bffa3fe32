"""Downloading YuNet, from a stand-in for the hub."""

import hashlib
import json
import os
import subprocess
import sys

import pytest
from matplotlib.cbook import get_sample_data

from mmdvln.runtime.detection import yunet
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
    """Runs mmdvln as on a machine with an empty cache."""

    def run(server, *arguments, **more):
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://{server}", **more}
        line = [sys.executable, "-m", "mmdvln", *arguments]
        return subprocess.run(line, env=env | {"NO_PROXY": "*"}, capture_output=True, text=True)

    return run


def test_only_fetch_downloads_and_it_does_so_once(command, real_data):
    asked = []
    with hub((real_data / "yunet.onnx").read_bytes(), asked) as server:
        assert len(json.loads(command(server, "predict", PORTRAIT).stdout)["faces"]) == 1
        assert not asked
        path = command(server, "fetch").stdout.strip()
        assert ADDRESS in asked
        asked.clear()
        assert command(server, "fetch").stdout.strip() == path and not asked
        found = command(server, "predict", PORTRAIT, "--detector", path)
    assert len(json.loads(found.stdout)["faces"]) == 1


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
        done = command(server, "fetch", HF_HUB_OFFLINE="1")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert yunet.HUB_FILE in done.stderr
