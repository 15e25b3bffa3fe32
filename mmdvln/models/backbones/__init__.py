"""The backbones that MMPose lacks."""

from mmdvln.models.backbones.dinov2 import DINOv2
from mmdvln.models.backbones.tiny import TinyResNet
from mmdvln.models.backbones.vgg import FaceVGG

__all__ = ["DINOv2", "FaceVGG", "TinyResNet"]
