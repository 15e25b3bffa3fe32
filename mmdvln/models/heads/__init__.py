"""DA-Net's head and CD-Net's."""

from mmdvln.models.heads.decision_head import CandidateDecisionHead
from mmdvln.models.heads.multi_markup_head import MultiMarkupRegressionHead

__all__ = ["CandidateDecisionHead", "MultiMarkupRegressionHead"]
