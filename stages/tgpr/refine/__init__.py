"""Makes the chosen candidate's position, size and angle exact."""
