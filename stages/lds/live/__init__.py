"""The sliding estimate, sample by sample."""
