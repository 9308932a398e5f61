"""One fit of a model to one frame, and the face that it gives."""
