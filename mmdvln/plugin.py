"""Registers everything: ``custom_imports = dict(imports=['mmdvln.plugin'])``."""

import mmdvln.host  # isort: skip  # before MMPose's models
from mmdvln import datasets, dvln, engine, evaluation, models

try:
    import mmdeploy.codebase.mmpose  # noqa: F401
except Exception:  # An MMDeploy that is absent, or broken, is no reason to stop a training.
    pass
else:
    # MMDeploy's stock deploy configs name no module of ours, so this is the only way in.
    import mmdvln.deploy.task  # noqa: F401

__all__ = ["datasets", "dvln", "engine", "evaluation", "models"]
