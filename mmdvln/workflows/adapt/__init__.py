"""Adapt a model to a new markup from a few faces, relabel in another, or start a project."""
