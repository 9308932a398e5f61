"""Follows faces from frame to frame, and keeps each person in a slot."""
