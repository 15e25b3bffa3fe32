from tests.runtime.conftest import discs, dot_model

__all__ = ["discs", "dot_model"]
