"""Jointed solids that turn in depth and bend: walking figures, and random assemblies of balls and blocks."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from tracker.training import textures

FACE = (0.15, 0.19)  # half a face's width and height in a photograph, as shares of its side


@dataclass
class Limb:
    parent: int
    joint: np.ndarray  # in the parent's axes, from its centre
    reach: np.ndarray  # from the joint to its own centre
    radii: np.ndarray
    rest: np.ndarray  # rotation vector
    mobility: np.ndarray  # of each component of that
    skin: np.ndarray  # the texture, its place for the centre (2), its scale (2), gain, colour offset (3)
    is_block: bool = False


def _skin(pictures: np.ndarray, random: np.random.Generator) -> np.ndarray:
    which, place = random.integers(len(pictures)), random.uniform(0.25, 0.75, 2) * textures.SIDE
    gain, scale = random.choice([0.2, 0.6, 1, 1]), np.exp(random.uniform(1.2, 3.7) + random.normal(0, 0.3, 2))
    own = pictures[which, int(place[1]), int(place[0])]
    return np.r_[which, place, scale, gain, (1 - gain) * own + random.normal(0, random.choice([5, 40]), 3)]


def _face(portraits: int, random: np.random.Generator) -> np.ndarray:
    scale = np.multiply(FACE, textures.SIDE * random.uniform(0.9, 1.3))
    return np.r_[random.integers(portraits), textures.SIDE / 2, textures.SIDE / 2, scale, 1, 0, 0, 0]


def figure(pictures: np.ndarray, portraits: int, random: np.random.Generator) -> list[Limb]:
    top, bottom, face = _skin(pictures, random), _skin(pictures, random), _face(portraits, random)
    bare = face * np.r_[1, 1, 1, 0.1, 0.1, 1, 1, 1, 1]
    girth, agility, zero = random.uniform(0.9, 1.5), random.choice([0.3, 0.5, 1.0]), np.zeros(3)
    limbs = [
        Limb(-1, zero, zero, np.r_[0.55 * girth, 1, 0.4 * girth], zero, zero, top),
        Limb(0, np.r_[0, -0.9, 0], np.r_[0, -0.35, 0], np.r_[0.3, 0.4, 0.33], zero, zero + 0.3, face),
    ]
    for joint, length, width, skin in (
        ((0.5 * girth, -0.75), 0.55, 0.19, top),
        ((0.25, 0.6), 0.8, 0.27, bottom),
    ):
        lower = bare if random.random() < 0.3 else skin
        reach, mobility = np.r_[0, 0.8 * length, 0], agility * np.r_[1, 0.2, 0.4]
        radii = np.r_[width * girth, length, width * girth]
        for side in -1, 1:
            limbs.append(Limb(0, np.r_[side * joint[0], joint[1], 0], reach, radii, zero, mobility, skin))
            limbs.append(Limb(len(limbs) - 1, reach, reach, radii * (0.8, 1, 0.8), zero, mobility, lower))
    return limbs


def assembly(pictures: np.ndarray, random: np.random.Generator) -> list[Limb]:
    skin, zero = _skin(pictures, random), np.zeros(3)
    mobility, blockiness, variety = zero + random.choice([0, 0, 0.4, 0.9]), *random.choice([0, 0.5, 1], 2)
    limbs = [Limb(-1, zero, zero, np.exp(random.normal(0, 0.4, 3)), zero, zero, skin, blockiness > 0.4)]
    for _ in range(random.choice([0, 1, 2, 3, 4, 6])):
        parent = random.integers(len(limbs)) * (random.random() < 0.4)
        way, radii = random.normal(size=3), limbs[parent].radii.mean() * np.exp(random.normal(-0.7, 0.45, 3))
        joint, reach = 0.8 * limbs[parent].radii * way / np.linalg.norm(way), radii * (0, 0.6, 0)
        is_block = random.random() < blockiness
        rest = random.normal(0, 1.2, 3) * (not is_block)
        own = _skin(pictures, random) if random.random() < variety else skin
        limbs.append(Limb(parent, joint, reach, radii, rest, mobility, own, is_block))
    return limbs


def head(portraits: int, random: np.random.Generator) -> list[Limb]:
    zero = np.zeros(3)
    return [Limb(-1, zero, zero, np.r_[0.8, 1, 0.9], zero, zero, _face(portraits, random))]


def film(
    limbs: list[Limb], pictures: np.ndarray, tilt: float, views: np.ndarray, random: np.random.Generator
) -> None:
    """Fills `views` (BGRA) with the solid as it moves, each cut tightly. It starts `tilt` from upright."""
    count, pace = len(views), random.uniform(0.1, 0.45)
    turns = random.normal(0, tilt * np.r_[0.3, 1, 0.3]) + np.cumsum(
        random.normal(0, pace * np.r_[0.4, 1, 0.3], (count, 3))
        + random.normal(0, pace * np.r_[0.1, 0.6, 0.1]),
        0,
    )
    beat, phases = random.uniform(0.3, 1.2), random.uniform(0, 7, (len(limbs), 3))
    light = random.normal((0, -0.2, -0.2), 0.15)
    skins, blocks = np.array([each.skin for each in limbs]), np.array([each.is_block for each in limbs])
    radii = np.array([each.radii for each in limbs])
    for step, view in enumerate(views):
        centres, axes = np.zeros((len(limbs), 3)), np.zeros((len(limbs), 3, 3))
        axes[0] = cv2.Rodrigues(turns[step])[0]
        for i, limb in enumerate(limbs[1:], 1):
            bend = limb.rest + limb.mobility * np.sin(phases[i] + beat * step)
            axes[i] = axes[limb.parent] @ cv2.Rodrigues(bend)[0]
            centres[i] = centres[limb.parent] + axes[limb.parent] @ limb.joint + axes[i] @ limb.reach
        spans = axes * radii[:, None]
        halves = np.where(blocks[:, None], np.abs(spans).sum(2), np.linalg.norm(spans, axis=2))
        _cast(centres, halves, np.linalg.inv(spans), axes, blocks, skins, pictures, light, view)


@numba.njit
def _cast(centres, halves, inverses, axes, blocks, skins, pictures, light, view):
    """Casts a parallel ray through each pixel, at each limb in its own axes, where it is a unit solid."""
    side, low, high = len(view), centres - halves, centres + halves
    left, top = low[:, 0].min(), low[:, 1].min()
    across, down = (high[:, 0].max() - left) / side, (high[:, 1].max() - top) / side
    depth, start, point = np.full((side, side), np.inf), np.empty(3), np.empty(3)
    for k in range(len(centres)):
        way, skin = inverses[k, :, 2] + 1e-9, skins[k]
        for row in range(int((low[k, 1] - top) / down), min(int((high[k, 1] - top) / down) + 1, side)):
            for column in range(
                int((low[k, 0] - left) / across), min(int((high[k, 0] - left) / across) + 1, side)
            ):
                x, y = (
                    left + (column + 0.5) * across - centres[k, 0],
                    top + (row + 0.5) * down - centres[k, 1],
                )
                a = b = c = 0.0
                enters, leaves, face = -np.inf, np.inf, 0
                for i in range(3):
                    start[i] = inverses[k, i, 0] * x + inverses[k, i, 1] * y
                    a, b, c = a + way[i] ** 2, b + way[i] * start[i], c + start[i] ** 2
                    middle, half = -start[i] / way[i], abs(1 / way[i])
                    if middle - half > enters:
                        enters, face = middle - half, i
                    leaves = min(leaves, middle + half)
                if not blocks[k]:
                    enters, leaves = (-b - np.sqrt(b * b - a * (c - 1))) / a, np.inf
                if not (enters < leaves and enters + centres[k, 2] < depth[row, column]):
                    continue
                depth[row, column], shade = enters + centres[k, 2], 0.9
                for i in range(3):
                    point[i] = start[i] + enters * way[i]
                    normal = point[i] * (i == face or not blocks[k])
                    shade += normal * (
                        light[0] * axes[k, 0, i] + light[1] * axes[k, 1, i] + light[2] * axes[k, 2, i]
                    )
                # The front has the texture's middle, and the sides and back what lies round it.
                spread = 1 + 0.5 * max(point[2] + (1 if blocks[k] else 0), 0)
                u, v = skin[1] + skin[3] * point[0] * spread, skin[2] + skin[4] * point[1] * spread
                texel = pictures[int(skin[0]), int(abs(v)) % textures.SIDE, int(abs(u)) % textures.SIDE]
                for i in range(3):
                    view[row, column, i] = min(max((texel[i] * skin[5] + skin[6 + i]) * shade, 0), 255)
                view[row, column, 3] = 255
