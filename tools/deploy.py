"""The same as ``mmdvln export``."""

import sys

from mmdvln.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
