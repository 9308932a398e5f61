"""The flags' evaluation, for `evaluate_flags.py`."""
