"""The face detector's training data: scenes that are composed from model-labelled photos."""
