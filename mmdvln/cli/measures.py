"""The options that ask for a face's costlier measures."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from mmdvln.runtime.head.placing import FIELD_OF_VIEW


def add_requests(add: Callable[..., Any], measures: Sequence[str]) -> None:
    """Declare ``--also``, and the field of view that some measures depend on."""

    def listed(text: str) -> list[str]:
        names = text.lower().replace(",", " ").split()
        if not names or set(names) - set(measures):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(measures)}; got {text!r}")
        return names

    add("--also", type=listed, action="extend", metavar="A,B", help=f"any of {','.join(measures)}")
    about = "the camera's, from top to bottom, for transform and gaze; default: 63"
    add("--field-of-view", type=float, default=FIELD_OF_VIEW, metavar="DEGREES", help=about)
