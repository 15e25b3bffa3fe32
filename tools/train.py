"""The same as ``mmdvln train``."""

import sys

from mmdvln.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
