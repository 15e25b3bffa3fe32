"""Samples with known errors, in the form that an evaluator gets from a model."""

import numpy as np
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData
from mmpose.structures import PoseDataSample

from mmdvln.geometry import tight_box
from mmdvln.markups import get_markup


def shape(markup="ibug68", seed=0):
    """Random points whose box is exactly 60 by 80, so that its diagonal is 100."""
    points = np.random.default_rng(seed).random((get_markup(markup).num_points, 2))
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    return points * (60, 80) + 20


def sample(truth, predicted, markup="ibug68", dataset="300w", decision=None, **meta):
    """NaN in ``truth`` is an unlabelled point, which a dataset gives as zeros with no weight."""
    meta = {"img_path": "face.png", "markup": get_markup(markup), "dataset_name": dataset, **meta}
    result = PoseDataSample(metainfo=meta)
    result.gt_instances = InstanceData(
        keypoints=np.nan_to_num(truth)[None],
        keypoints_visible=np.isfinite(truth[None, :, 0]).astype(np.float32),
        bboxes=tight_box(truth)[None],
    )
    result.pred_instances = InstanceData(
        keypoints=predicted[None],
        keypoint_scores=np.ones((1, len(predicted))),
        **{key: np.array([value]) for key, value in (decision or {}).items()},
    )
    return result


def off_by(error, markup="ibug68", seed=0, **meta):
    """A sample whose error over the box diagonal is ``error``."""
    truth = shape(markup, seed)
    return sample(truth, truth + (100 * error, 0), markup, **meta)


def evaluate(metric, samples):
    evaluator = Evaluator(metric)
    for start in range(0, len(samples), 3):
        evaluator.process(samples[start : start + 3])
    return evaluator.evaluate(len(samples))
