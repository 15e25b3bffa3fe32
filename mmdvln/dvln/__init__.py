"""The paper: "Leveraging Intra and Inter-Dataset Variations for Robust Face Alignment".

Section 3.1, DA-Net: ``MultiDatasetSampler`` mixes the batches, and ``MultiMarkupRegressionHead``
is Eq. 1. Section 3.2, CD-Net: ``FlipStandardizeTransform`` is the dataset standardization,
``FlipArbiter`` is Eq. 2 and the lower half of Fig. 2, and ``CandidateDecisionHead`` is Eq. 3 and 4.
"""

import mmdvln.host  # noqa: F401  # isort: skip  # before MMPose's models
from mmdvln.dvln.candidate_decision_head import CandidateDecisionHead
from mmdvln.dvln.flip_arbiter import FlipArbiter
from mmdvln.dvln.flip_standardize_transform import FlipStandardizeTransform
from mmdvln.dvln.multi_dataset_sampler import MultiDatasetSampler
from mmdvln.dvln.multi_markup_regression_head import MultiMarkupRegressionHead

__all__ = [
    "CandidateDecisionHead",
    "FlipArbiter",
    "FlipStandardizeTransform",
    "MultiDatasetSampler",
    "MultiMarkupRegressionHead",
]
