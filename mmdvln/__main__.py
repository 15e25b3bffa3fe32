"""``python -m mmdvln``."""

import sys

from mmdvln.cli import main

if __name__ == "__main__":
    sys.exit(main())
