"""Recordings: MCAP files that stand alone and recompute exactly."""
