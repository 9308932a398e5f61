"""One figure from a recording or a JSON Lines file."""
