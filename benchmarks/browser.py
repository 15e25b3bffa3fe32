"""Time for a photo and for a tracked frame in headless Chromium, beside MediaPipe's web package."""

from __future__ import annotations

import argparse
import runpy
import shutil
import subprocess
import tempfile
import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
from selenium import webdriver

from benchmarks import clips
from benchmarks.peers import LANDMARKER
from benchmarks.samples import load
from benchmarks.setting import figure, label, options, positive, start, table
from benchmarks.speed import speeds
from mmdvln import Landmarker
from mmdvln.workflows.bundle.bundling import bundle

HERE = Path(__file__).parent
PEER = "@mediapipe/tasks-vision@1.2.3"
_QUIET = "gpu quic background-networking component-update sync dev-shm-usage".split()  # noqa: SIM905
# MediaPipe takes its image through WebGL, even for its CPU delegate.
_SOFTWARE_GL = "use-angle=swiftshader", "enable-unsafe-swiftshader"


def chromium(folder: str | Path, *flags: str) -> webdriver.Chrome:
    """A headless browser that keeps off the network, for a ``with`` block."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        raise FileNotFoundError("needs chromium and chromedriver")
    settings = webdriver.ChromeOptions()
    settings.binary_location = program
    always = "headless", "no-sandbox", "no-first-run", f"user-data-dir={folder}/profile"
    for flag in (*always, *(f"disable-{feature}" for feature in _QUIET), *flags):
        settings.add_argument(f"--{flag}")
    settings.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(settings, webdriver.ChromeService(driver))


def peer_files(folder: str, data: Path) -> dict[str, bytes]:
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, PEER], check=True)
    package = Path(folder, "node_modules", PEER.rpartition("@")[0])
    paths = package / "vision_bundle.mjs", *package.glob("wasm/*"), data / "face_landmarker.task"
    return {path.name: path.read_bytes() for path in paths}


def run(args: argparse.Namespace) -> None:
    photos = [s.scaled(640 / max(s.image.shape)) for s in load(args.data / "photos", "all", 20)]
    views = clips.views("sway", 20)  # Forth and back, so that it repeats without a cut.
    cases = {
        "photo": [sample.image for sample in photos],
        "frame": list(clips.frames(clips.load_stages(args, 1)[0], views + views[::-1])),
    }
    example = runpy.run_path(str(HERE.parent / "examples/web/serve.py"))
    files = example["site"](args.models[0], None) | {"index.html": b"<!doctype html>"}
    files["race.js"] = (HERE / "browser.js").read_bytes()
    for case, images in cases.items():
        for index, image in enumerate(images):
            files[f"{case}{index}.png"] = cv2.imencode(".png", image)[1].tobytes()
    for index, model in enumerate(args.models):
        find = Landmarker(model, channels="rgb", max_faces=1)
        files[f"{index}.onnx"] = bundle(find, "mesh478", video=True)
    names = [*map(label, args.models), LANDMARKER]

    handler = partial(example["Handler"], files)
    with tempfile.TemporaryDirectory() as folder:
        files |= peer_files(folder, args.data)
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with server, chromium(folder, *_SOFTWARE_GL) as browser:
            browser.get(f"http://127.0.0.1:{server.server_port}/")
            browser.set_script_timeout(600)
            script = 'return import("./race.js").then((module) => module.race(...arguments))'
            for case, images in cases.items():
                sizes = len(images), len(args.models), args.rounds
                results = browser.execute_script(script, case, *sizes)
                times = {n: np.array(one["times"]) for n, one in zip(names, results, strict=True)}
                rows = zip(speeds(times, LANDMARKER), results, strict=True)
                table(
                    f"A {case} to one face's `mesh478`",
                    ["", "ms", "Range", "Calls a second", f"Speed over {LANDMARKER}", "Faces"],
                    ([*row, figure(one["faces"])] for row, one in rows),
                    case,
                )


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--rounds", type=positive, default=5, help="default: 5")
    parser.set_defaults(models=["open"])
    start(parser, run)
