"""Which measures a markup can give, and from which points."""

from typing import NamedTuple

import numpy as np

from mien.stages.aam.measures import ANGLES, GAPS, ROLL, MeasureWeights

EYE_SHARE = 0.28  # an eye's width, of the distance between the outer eye corners


class Markup(NamedTuple):
    """0-based points. A gap lists its upper points, then its lower. Left and right are the person's."""

    outer_corners: tuple[int, int]  # right eye, left eye
    gaps: tuple[tuple[list[int], list[int]] | None, ...]  # left eye, right eye, mouth, brows


MARKUPS = {
    68: Markup(  # iBUG
        (36, 45),
        (
            ([43, 44], [46, 47]),
            ([37, 38], [40, 41]),
            ([62], [66]),
            ([18, 19, 20, 23, 24, 25], [36, 39, 42, 45]),
        ),
    ),
    58: Markup(  # IMM, which has no inner lips
        (21, 13), (([15], [19]), ([23], [27]), None, ([30, 31, 32, 35, 36, 37], [13, 17, 21, 25]))
    ),
}


def markup_of(mean: np.ndarray) -> Markup | None:
    """The known markup of this many points, if the mean shape has eyes and brows where that one does."""
    markup = MARKUPS.get(len(mean))
    if markup is None:
        return None
    right, left = mean[list(markup.outer_corners)]
    upright = (mean - right) / (left - right)
    gaps = [upright[lower].mean() - upright[upper].mean() for upper, lower in filter(None, markup.gaps)]
    level = abs((left - right) - 0.65) < 0.25
    return markup if level and all(abs(gap.real) < 0.1 and -0.01 < gap.imag < 0.5 for gap in gaps) else None


def flat_measures(mean: np.ndarray) -> MeasureWeights:
    """What points give without knowing depth: roll, and the gaps of a known markup."""
    count = len(mean)
    known, gaps, span = np.arange(ANGLES + GAPS) == ROLL, np.zeros((GAPS, count)), np.zeros(count)
    if markup := markup_of(mean):
        span[list(markup.outer_corners)] = -1, 1
        for k, gap in enumerate(markup.gaps):
            if gap:
                known[ANGLES + k], gaps[k, gap[0]], gaps[k, gap[1]] = True, -1 / len(gap[0]), 1 / len(gap[1])
        gaps[:2] /= EYE_SHARE
    return MeasureWeights(known, mean, np.zeros((3, count), complex), np.zeros(4), gaps, np.zeros(4), span)
