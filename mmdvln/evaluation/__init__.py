"""Metrics and the visualizer, registered with MMPose, and the CED plot."""

import mmdvln.compat  # noqa: F401  (mmpose.evaluation imports mmpose.models)
from mmdvln.evaluation.ced import plot_ced
from mmdvln.evaluation.decision_metric import DecisionMetric
from mmdvln.evaluation.errors_file import DatasetErrors, read_errors, write_errors
from mmdvln.evaluation.landmark_metric import LandmarkMetric
from mmdvln.evaluation.visualizer import FaceVisualizer

__all__ = [
    "DatasetErrors",
    "DecisionMetric",
    "FaceVisualizer",
    "LandmarkMetric",
    "plot_ced",
    "read_errors",
    "write_errors",
]
