"""The steps from a labelled face to a network's input, in the order of a pipeline."""

from mmdvln.datasets.transforms.blinking import CloseEyes
from mmdvln.datasets.transforms.covering import CoverFace
from mmdvln.datasets.transforms.cropping import CropFace, JitterBox, RandomCropFace
from mmdvln.datasets.transforms.degrading import DegradeFace
from mmdvln.datasets.transforms.deriving import DeriveMarkups
from mmdvln.datasets.transforms.expressing import MoveFeatures
from mmdvln.datasets.transforms.loading import LoadFace
from mmdvln.datasets.transforms.mirroring import RandomMirror
from mmdvln.datasets.transforms.packing import PackFace
from mmdvln.datasets.transforms.scenery import LoseFace, SurroundFace
from mmdvln.datasets.transforms.turning import TurnHead

__all__ = [
    "CloseEyes",
    "CoverFace",
    "CropFace",
    "DegradeFace",
    "DeriveMarkups",
    "JitterBox",
    "LoadFace",
    "LoseFace",
    "MoveFeatures",
    "PackFace",
    "RandomCropFace",
    "RandomMirror",
    "SurroundFace",
    "TurnHead",
]
