"""Runs a teacher file under the teacher's own Python, which need have nothing but NumPy.

A request is a line with an image's height and width, and then its RGB bytes. An answer is a line
of JSON: the faces' points, or an ``error``. The first answer, unasked, says that it has loaded.
"""

from __future__ import annotations

import json
import os
import runpy
import signal
import sys
from collections.abc import Iterator
from typing import Any


def _answers(teacher: str, weights: str | None) -> Iterator[Any]:
    import numpy as np

    defined = runpy.run_path(teacher)
    if "load" not in defined:
        raise ValueError("it defines no load(weights)")
    find = defined["load"](weights)
    yield []
    for line in sys.stdin.buffer:
        height, width = map(int, line.split())
        pixels = bytearray(sys.stdin.buffer.read(3 * height * width))
        faces = find(np.frombuffer(pixels, np.uint8).reshape(height, width, 3))
        yield [np.asarray(face, np.float64).round(3).tolist() for face in faces]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when its input does.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a model prints must not pass for an answer.
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[1]))
    try:
        for faces in _answers(sys.argv[1], sys.argv[2] or None):
            print(json.dumps({"faces": faces}), file=answers)
    except Exception as error:  # A teacher can raise anything.
        print(json.dumps({"error": f"{type(error).__name__}: {error}"}), file=answers)


if __name__ == "__main__":
    main()
