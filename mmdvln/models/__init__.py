"""Backbones, the heads and the estimators, registered with MMPose."""

import mmdvln.host  # noqa: F401  # isort: skip  # before mmpose.models
from mmdvln.models import stored  # noqa: F401  # registers how safetensors files load
from mmdvln.models.backbones import FaceVGG, TimmBackbone, TinyResNet
from mmdvln.models.da_net import DANet
from mmdvln.models.face_detector import FaceDetector
from mmdvln.models.heads.multi_markup_head import MultiMarkupHead
from mmdvln.models.losses import BoxDiagonalError, PointDistanceLoss, ShapeNormLoss
from mmdvln.models.neck import MergeNeck

__all__ = [
    "BoxDiagonalError",
    "DANet",
    "FaceDetector",
    "FaceVGG",
    "MergeNeck",
    "MultiMarkupHead",
    "PointDistanceLoss",
    "ShapeNormLoss",
    "TimmBackbone",
    "TinyResNet",
]
