"""Small programs that the start-up and memory benchmarks run in new processes."""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.peers import LANDMARKER, TASK
from benchmarks.setting import label

IMPORTS = "import numpy, cv2, onnxruntime"


def execute(code: str) -> str:
    """Run a program in a new interpreter, and return what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(f"This program failed:\n{code}\n{done.stderr}")
    return done.stdout


def predict(model: str, source: Path) -> str:
    """The program that ``mmdvln predict`` is."""
    arguments = ["predict", str(source), "--model", model, "--quiet"]
    return f"from mmdvln.cli import main\nassert main({arguments!r}) == 0"


def one_photo(args: argparse.Namespace, photo: Path) -> dict[str, str]:
    """For each contestant, a program that reads a photo and finds a face's landmarks in it."""
    programs = {}
    for model in args.models:
        call = f"Landmarker({model!r})({str(photo)!r})"
        programs[label(model)] = f"from mmdvln import Landmarker\nassert {call}, 'no face'"
        programs[f"{label(model)}, `mmdvln predict`"] = predict(model, photo)
    peers = {
        "dlib": ("dlib", f"Dlib({str(args.dlib_model)!r})"),
        "mediapipe": (LANDMARKER, f"FaceLandmarker({str(args.data / TASK)!r}, video=False)"),
    }
    for name, make in (peers[peer] for peer in args.peers):
        call = f"peers.{make}.photo(cv2.imread({str(photo)!r}))"
        programs[name] = f"import cv2\nfrom benchmarks import peers\n{call}"
    return programs
