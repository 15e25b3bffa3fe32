"""The configs, which are installed as ``mmdvln.configs``."""

from pathlib import Path

FOLDER = Path(__file__).parent
