"""Proposes where the target may be: a correlation filter, colours, and the peaks of the summed clues."""
