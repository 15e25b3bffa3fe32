from tests.runtime.conftest import discs, dot_model, hand_model, weak_model

__all__ = ["discs", "dot_model", "hand_model", "weak_model"]
