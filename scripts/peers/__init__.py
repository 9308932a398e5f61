"""Other tools, run beside mien."""
