"""The same as ``mmdvln test``."""

import sys

from mmdvln.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
