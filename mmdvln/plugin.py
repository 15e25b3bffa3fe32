"""Registers everything: ``custom_imports = dict(imports=['mmdvln.plugin'])``."""

from mmdvln import datasets, engine, evaluation, models

__all__ = ["datasets", "engine", "evaluation", "models"]
