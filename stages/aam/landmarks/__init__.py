"""Places the points: convolutional networks first, then cascaded regression."""
