"""The sizes that the tracker's parts share."""

from mien.stages.kernels import fourier, patches

WINDOW = 4  # the search window's width and height, in the target's
SIDE = patches.SIDE  # pixels along its side, once it is resampled
GRID = fourier.GRID  # cells along that side
CELL = SIDE // GRID  # pixels along the side of a cell
EXTENT = GRID // WINDOW  # cells along the target's side
CHANNELS = fourier.CHANNELS  # features of a cell
CANDIDATES = 8  # places in a window that the Gaussian process scores
KEPT = 24  # old views of the target that the filter and the Gaussian process remember
