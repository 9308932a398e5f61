"""The flag and the numbers of an estimate."""
