"""Trains the box tracker's network on generated scenes."""
