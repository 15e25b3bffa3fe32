"""The ``mmdvln`` command. Each subcommand is a module with ``add_arguments`` and ``run``."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from mmdvln.extras import MissingLibraryError, require_opencv


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand: 0 if all went well, 1 if some inputs failed, 2 if it could not run."""
    try:
        require_opencv()
    except MissingLibraryError as error:
        print(f"mmdvln: {error}", file=sys.stderr)
        return 2
    from mmdvln.cli.dispatch import dispatch  # Every subcommand imports OpenCV.

    return dispatch(sys.argv[1:] if argv is None else argv)
