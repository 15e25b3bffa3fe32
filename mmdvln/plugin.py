"""Registers everything: ``custom_imports = dict(imports=['mmdvln.plugin'])``."""

import mmdvln.host  # noqa: F401  # isort: skip  # before MMPose's models
from mmdvln import datasets, dvln, engine, evaluation, models

__all__ = ["datasets", "dvln", "engine", "evaluation", "models"]
