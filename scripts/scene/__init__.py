"""Measures planes, references and many boxes."""
