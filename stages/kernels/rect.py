"""Rotated rectangles."""

import math
from typing import NamedTuple

from mien.stages.image import Box
from mien.stages.kernels.jit import kernel


class Rect(NamedTuple):
    """A rectangle by its centre, its own width and height, and its clockwise turn in radians."""

    x: float
    y: float
    w: float
    h: float
    angle: float


@kernel
def moved(pose: Rect, across: float, down: float) -> Rect:
    """Moved along its own axes, by shares of its width and height."""
    cosine, sine, u, v = math.cos(pose.angle), math.sin(pose.angle), across * pose.w, down * pose.h
    return Rect(pose.x + cosine * u - sine * v, pose.y + sine * u + cosine * v, pose.w, pose.h, pose.angle)


@kernel
def offset(pose: Rect, x: float, y: float) -> tuple[float, float]:
    """What `moved` takes to bring the pose to (x, y)."""
    cosine, sine, u, v = math.cos(pose.angle), math.sin(pose.angle), x - pose.x, y - pose.y
    return (cosine * u + sine * v) / pose.w, (cosine * v - sine * u) / pose.h


@kernel
def reshaped(pose: Rect, wider: float, taller: float, turn: float) -> Rect:
    return Rect(pose.x, pose.y, pose.w * wider, pose.h * taller, pose.angle + turn)


def placed(pose: Rect, x: float, y: float) -> Rect:
    return Rect(x, y, pose.w, pose.h, pose.angle)


def upright(pose: Rect) -> Box:
    """The box round the ellipse that fills the pose, so that a ball's box does not swell as it turns."""
    cosine, sine = math.cos(pose.angle), math.sin(pose.angle)
    w, h = math.hypot(pose.w * cosine, pose.h * sine), math.hypot(pose.w * sine, pose.h * cosine)
    least = min(pose.w, pose.h)  # rounding must not take a side under this, or the box may be refused
    w, h = max(w, least), max(h, least)
    return pose.x - w / 2, pose.y - h / 2, w, h
