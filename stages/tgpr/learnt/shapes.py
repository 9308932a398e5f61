"""The sizes that the network's weights were trained with."""

STRIDE = 8  # pixels between the network's cells
FIRST_CENTRE = 2.0  # of its first cell, in pixels from the window's edge
DEPTH = 64  # features of a cell
PARTS_ACROSS = 4  # a target is cut into so many parts each way
PARTS = PARTS_ACROSS**2
EMBEDDED = 32  # numbers for each part in a sample's descriptor
MID_GREY, GREY_UNIT = 128.0, 64.0  # of the network's input
BOX_UNIT = 32.0  # pixels, of its distances to the box's sides

# What it says of each cell: the log odds that the target's centre is there, the distances to the box's left,
# top, right and bottom, and the logarithms of their likely errors.
ODDS, SIDES, ERRORS, OUTPUTS = 0, 1, 5, 9
