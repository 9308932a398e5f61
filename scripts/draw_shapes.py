"""Draw the manual's picture of mode shapes, from a rendered frame under random force."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from flags.structures import STOREY_MODES
from matplotlib import rc_context
from matplotlib.transforms import Bbox
from support.structures import four_storeys, resonance, storey_shapes

from mien.pipeline import track
from mien.pipeline.outputs.report.figure import STYLE, draw
from mien.pipeline.outputs.report.series import Series

rng = np.random.default_rng(1)
moves = np.transpose([0.2 * resonance(rng, *mode, 1800) for mode in STOREY_MODES]) @ storey_shapes()
pairs, boxes = four_storeys(moves)
with tempfile.TemporaryDirectory() as folder, rc_context(STYLE):
    list(track(pairs, boxes=boxes, out=(states := Path(folder, "states.jsonl"))))
    figure = draw(Series(states), "", None, lambda: pairs[0][1])
    figure.draw_without_rendering()
    part = Bbox.union([each.bbox for each in figure.subfigs[1:]]).transformed(
        figure.dpi_scale_trans.inverted()
    )
    figure.legends.clear()
    figure.suptitle("")
    figure.savefig(Path(__file__).parents[1] / "docs/images/shapes.png", dpi=80, bbox_inches=part)
