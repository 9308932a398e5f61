"""Fits the modes of an interval as a free response, and tells which of them are significant."""
