"""Scores the candidates by Gaussian process regression over remembered samples."""
