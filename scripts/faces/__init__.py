"""The face stage's evaluation and training data."""
