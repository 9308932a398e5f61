"""Turns the place of a peak into the target's exact pose."""

from mien.stages.image import MIN_BOX_SIDE, Image
from mien.stages.jit import inlined
from mien.stages.tgpr.anchor import align, blend, take_key
from mien.stages.tgpr.ladders import cut_ladders, learn_waves, measure
from mien.stages.tgpr.model import FIRST_LOOKS, Model
from mien.stages.tgpr.pose import Pose, reshaped

SPRING = 0.012  # pull towards the first box's shape, which keeps errors of aspect from adding up
PATIENCE = 15  # frames for which the latest key may match only in part


@inlined
def _bounded(pose: Pose, image: Image) -> Pose:
    rows, columns = float(image.shape[0]), float(image.shape[1])
    w, h = min(max(pose.w, MIN_BOX_SIDE), columns), min(max(pose.h, MIN_BOX_SIDE), rows)
    return Pose(min(max(pose.x, 0.0), columns), min(max(pose.y, 0.0), rows), w, h, pose.angle)


@inlined
def settle(model: Model, image: Image, place: Pose) -> tuple[Pose, Pose]:
    """The pose by the first key as far as that fits, else by the latest, else by the ladders.

    Then the pose to learn from, which leaves out the latest key. A chain of keys goes with the texture of a
    spinning ball, and would teach the filter and the ladders to go too.
    """
    peaks, starting = model.peaks, model.frames < FIRST_LOOKS
    spot = Pose(peaks.x[model.chosen], peaks.y[model.chosen], model.extent[0], model.extent[1], 0.0)
    cut_ladders(model.ladders, model.features, model.patch, image, place, model.colours.likelihood, spot)
    pose, taught, doubt = place, place, 1.0
    if not starting:
        back = (model.aspect * place.h / place.w) ** SPRING
        rough = by_first = reshaped(measure(model.ladders, place), back, 1 / back, 0.0)
        for latest in range(2):
            key = model.latest_key if latest else model.first_key
            aligned = align(key, model.patch, image, rough)
            pose, doubt = blend(key, aligned, rough)
            if latest:
                pose, _ = blend(model.first_key, by_first, pose)
            else:
                taught, by_first = pose, aligned
            if doubt == 0:
                break
        pose = _bounded(pose, image)
    learn_waves(model.ladders, place, taught, starting)
    model.key_doubts += doubt > 0
    if doubt == 1 or model.key_doubts > PATIENCE:
        take_key(model.latest_key if model.frames else model.first_key, model.patch, image, pose)
        model.key_doubts = 0
    return pose, taught
