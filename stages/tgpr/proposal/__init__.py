"""Proposes candidates: the peaks of a correlation filter's response plus a colour likelihood."""
