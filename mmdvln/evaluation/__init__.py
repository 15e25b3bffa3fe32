"""The metrics and the visualizer, registered with MMPose."""

import mmdvln.host  # noqa: F401  # isort: skip  # before MMPose's models
from mmdvln.evaluation.decision_metric import DecisionMetric
from mmdvln.evaluation.detection_metric import DetectionMetric
from mmdvln.evaluation.landmark_metric import LandmarkMetric
from mmdvln.evaluation.per_dataset_metric import PerDatasetMetric
from mmdvln.evaluation.visualizer import FaceVisualizer

__all__ = [
    "DecisionMetric",
    "DetectionMetric",
    "FaceVisualizer",
    "LandmarkMetric",
    "PerDatasetMetric",
]
