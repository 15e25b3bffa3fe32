"""The training loop, its checkpoints and an optimizer, registered with MMPose."""

import mmdvln.host  # noqa: F401  # isort: skip  # before mmpose.models
from mmdvln.engine.checkpoint import PlainCheckpointHook
from mmdvln.engine.logs import FaceLogProcessor
from mmdvln.engine.loop import FaceTrainLoop
from mmdvln.engine.muon import ConvMuon

__all__ = ["ConvMuon", "FaceLogProcessor", "FaceTrainLoop", "PlainCheckpointHook"]
