"""Landmarks from exported models, on ONNX Runtime and without torch."""
