"""Finds new faces, with the work spread over frames."""
