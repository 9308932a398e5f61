"""The thresholds, rates and weights that were set by hand. Sizes and counts stand beside their code."""

# Proposing places
OPPOSITE = 0.27  # share of a gradient's vote that the opposite direction gets: edges flip with the background
NOISE_ENERGY = 15.0  # keeps flat regions from being normalised into texture
CONTEXT = 1.15  # the correlation filter's side, in target sizes: the outline, and little background
PEAK_WIDTH = 0.72  # sigma of its wanted response, in cells; a narrower one would fall between them
DAMPING = 0.25  # its ridge term, so that frequencies which hold only noise are not fitted
RARE = 3e-4  # smooths the colour histograms

# Choosing among them: weights beside the filter's response, which has 1
NETWORK_WEIGHT = 0.07  # of the network's log odds
COLOUR_WEIGHT = 0.7
DISTANCE_WEIGHT = -0.7
PROCESS_WEIGHT = 0.11  # of the Gaussian process's log odds by old views

# Learning, in each frame
FILTER_RATE = 0.2  # for this frame's view: quick enough for a walker's legs
REPLAY_RATE = 0.4  # for an old view, which is replayed only every eighth frame
SLOW_RATE = 0.05  # for colours and the network's features, which change little with the pose
SCALE_RATE = 0.015  # for the scale filter
FIRST_SHARE = 0.1  # of the scale filter that the first view keeps, so that errors do not add up
MEMORY = 0.85  # share of a running mean that is carried to the next frame

# The Gaussian process
FAMILIAR = 0.4  # the similarity at which an edge weighs as much as the prior
BANDWIDTH = 1 / 12  # the similarity that multiplies an edge's weight by e
DUPLICATE = 0.87  # the similarity at which two distractors are the same object
CLEAR = 0.8  # two places this many target sizes apart are different objects
GAMMA = 10.0  # of the likelihood, Pr(y | z) = 1 / (1 + exp(-2 gamma y z))
NEGATIVE_GAIN = 1000.0  # in the verifier, relative to the prior, so that faint resemblances count
FIRST_GAIN = 500.0  # of the first view, relative to a negative: a turned head resembles negatives too
VIEW_GAIN = 0.2  # of an old view, relative to a negative; low, since old views are near copies
CONVERGED = 1e-3  # a gain in the log posterior that is not worth another step

# Size, shape and angle
TILE_CONTEXT = 1.4  # a tile's side, in target sizes: the outline says most about the pose
TILE_STEP = 0.125  # between tiles, as a logarithm or in radians: about half a cell at the target's rim
OUTER = 0.4  # weight of the outer tiles, which are the least like the target
SHAPE_GAIN = 0.65  # share of a measured change of aspect or angle that is applied: bending imitates both
BOX_GAIN = 0.05  # share of the way to the network's width and height that the box goes in a frame

# Alignment to a keyframe. `change` is the share of its variance that is left unexplained.
BLUR = 0.55  # sigma in pixels, the keyframe's or the frame's if larger: less understates a small shift
NOISE_VARIANCE = 100.0  # added to the keyframe's, so that noise on a plain target is not taken for change
SETTLED = 0.02  # a step this short, in keyframe pixels, is the last
FINER = 0.25  # of that tolerance in high-speed video, where whole motions are of that size
HIGH_SPEED_S = 0.009  # between frames
LONGEST = 0.3  # cap on one step's stretch or turn, past which the linearisation fails
HOPELESS = 2.0  # the change at which alignment gives up
UNMISTAKABLE = 0.1  # under which a place is the target, whatever its colours
CHANGED = 0.05  # over which the keyframe has no say in the pose
SAME = 0.02  # under which it alone sets the pose
AGREED = 1.5  # keyframe pixels by which it may differ from the filter at no cost
SHAPE_DOUBT = 3.0  # a changed keyframe loses its say in size and angle this much sooner
NUDGE = 0.15  # the most say that the filter has in a vouched target's pose
BLIND = 0.012  # a change of pose does not show if it has under this share of the clearest one's energy

# Motion and search
INERTIA = 0.6  # share of the last shift that is expected to repeat, until more is known
PRIOR = 0.45  # the ridge weight of that guess; an observed step weighs about 1/3
JITTER = 0.15  # target sizes or radians, under which a step is mostly noise
COASTING = 6.0  # frames over which a hidden target's predicted motion dies away
SPREAD = 0.1  # target sizes by which its reach grows in each frame
MOST_REACH = 6.0  # beyond which all places are about equally likely
OVERLAP = 1.4  # of neighbouring windows of a sweep, in target sizes: a target on a window's rim is missed
ERRATIC = 2.0  # the reach past which a match of the latest keyframe may well be a look-alike's
SURE = 3.0  # log odds beyond which, either way, a verdict is not checked again
ACCEPTED = 0.5  # log odds that a candidate needs: taking a wrong one costs more than waiting a frame
