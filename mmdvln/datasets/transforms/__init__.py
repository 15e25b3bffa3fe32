"""The steps from a labelled face to a network's input, in the order of a pipeline."""

from mmdvln.datasets.transforms.blinking import CloseEyes
from mmdvln.datasets.transforms.cropping import CropFace, JitterBox, RandomCropFace
from mmdvln.datasets.transforms.degrading import DegradeFace
from mmdvln.datasets.transforms.loading import LoadFace
from mmdvln.datasets.transforms.mirroring import FlipStandardizeTransform, RandomMirror
from mmdvln.datasets.transforms.packing import PackFace

__all__ = [
    "CloseEyes",
    "CropFace",
    "DegradeFace",
    "FlipStandardizeTransform",
    "JitterBox",
    "LoadFace",
    "PackFace",
    "RandomCropFace",
    "RandomMirror",
]
