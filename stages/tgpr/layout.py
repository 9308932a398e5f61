"""The sizes that the tracker's parts share."""

CELL = 4  # patch pixels along the side of a cell
GRID = 32  # cells along the side of the search window
SIDE = CELL * GRID
CHANNELS = 16  # of a cell, which is one vector
CANDIDATES = 8  # places in a window that the Gaussian process scores
KEPT = 24  # old views of the target that the filter and the Gaussian process remember
CONTEXT = 1.15  # the side of the filter and of a sample, in target sizes: its outline, and little behind it
CLEAR = 0.8  # target sizes between two places that are not the same thing
