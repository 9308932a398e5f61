"""Builds a model from annotated pictures."""
