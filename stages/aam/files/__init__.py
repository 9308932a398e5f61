"""Reads and writes model files of every format."""
