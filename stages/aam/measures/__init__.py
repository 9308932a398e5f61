"""Head pose, openness of eyes and mouth, gaze, expression and position, from the fitted points."""
