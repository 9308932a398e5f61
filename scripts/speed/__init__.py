"""The whole product's speed, for `benchmark.py`."""
