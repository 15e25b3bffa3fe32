"""Datasets and transforms, registered with MMPose."""

from mmdvln.datasets.face_dataset import FaceDataset
from mmdvln.datasets.mixed_dataset import MixedDataset
from mmdvln.datasets.multi_markup_dataset import MultiMarkupDataset
from mmdvln.datasets.scenes.scene_dataset import SceneDataset
from mmdvln.datasets.targets import collate_faces
from mmdvln.datasets.transforms import (
    CloseEyes,
    CoverFace,
    CropFace,
    DegradeFace,
    DeriveMarkups,
    JitterBox,
    LoadFace,
    LoseFace,
    MoveFeatures,
    PackFace,
    RandomCropFace,
    RandomMirror,
    SurroundFace,
    TurnHead,
)

__all__ = [
    "CloseEyes",
    "CoverFace",
    "CropFace",
    "DegradeFace",
    "DeriveMarkups",
    "FaceDataset",
    "JitterBox",
    "LoadFace",
    "LoseFace",
    "MixedDataset",
    "MoveFeatures",
    "MultiMarkupDataset",
    "PackFace",
    "RandomCropFace",
    "RandomMirror",
    "SceneDataset",
    "SurroundFace",
    "TurnHead",
    "collate_faces",
]
