"""The box tracker's evaluation, for `evaluate_tracker.py`."""
