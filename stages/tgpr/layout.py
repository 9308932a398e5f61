"""The sizes that the tracker's parts share."""

from mien.stages.kernels import fourier, patches

SIDE = patches.SIDE  # pixels along the side of the search window, once it is resampled
GRID = fourier.GRID  # cells along that side
CELL = SIDE // GRID  # pixels along the side of a cell
CHANNELS = fourier.CHANNELS  # features of a cell
CANDIDATES = 8  # places in a window that the Gaussian process scores
KEPT = 24  # old views of the target that the filter and the Gaussian process remember
CONTEXT = 1.15  # the side of the filter and of a sample, in target sizes: the outline, and little background
CLEAR = 0.8  # two places this many target sizes apart are different objects
