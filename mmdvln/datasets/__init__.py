"""Datasets, the sampler and the transforms, registered with MMPose."""

from mmdvln.datasets.face_dataset import FaceDataset
from mmdvln.datasets.mixed_dataset import MixedDataset
from mmdvln.datasets.multi_markup_dataset import MultiMarkupDataset
from mmdvln.datasets.sampler import MultiDatasetSampler
from mmdvln.datasets.targets import collate_faces
from mmdvln.datasets.transforms import (
    CloseEyes,
    CropFace,
    DegradeFace,
    DeriveMarkups,
    FlipStandardizeTransform,
    JitterBox,
    LoadFace,
    LoseFace,
    PackFace,
    RandomCropFace,
    RandomMirror,
    SurroundFace,
    TurnHead,
)

__all__ = [
    "CloseEyes",
    "CropFace",
    "DegradeFace",
    "DeriveMarkups",
    "FaceDataset",
    "FlipStandardizeTransform",
    "JitterBox",
    "LoadFace",
    "LoseFace",
    "MixedDataset",
    "MultiDatasetSampler",
    "MultiMarkupDataset",
    "PackFace",
    "RandomCropFace",
    "RandomMirror",
    "SurroundFace",
    "TurnHead",
    "collate_faces",
]
