"""Describes each cell of a patch by its gradients (after Felzenszwalb et al. 2010) and its colour."""

import math

import numpy as np
from numpy import float32, uintp

from mien.stages.jit import inlined
from mien.stages.tgpr.layout import CELL, GRID, SIDE, Record, floats
from mien.stages.tgpr.sampling import Patch

DIRECTIONS = 12
ORIENTATIONS = DIRECTIONS // 2  # opposite directions together
GRADIENTS = DIRECTIONS + ORIENTATIONS
CHANNELS = GRADIENTS + 3  # then brightness and two of hue

NOISE_ENERGY = 5.0  # keeps flat regions from being normalised into texture
CLIP = 0.3
BRIGHTNESS_WEIGHT = 0.4
HUE_WEIGHT = 0.35


class Features(Record):
    cells: np.ndarray = floats(CHANNELS, GRID, GRID)
    strength: np.ndarray = floats(SIDE)
    direction: np.ndarray = floats(SIDE)
    votes: np.ndarray = floats(
        2, DIRECTIONS + 1, SIDE + CELL
    )  # of the two cell rows that a pixel row lies between
    energy: np.ndarray = floats(GRID, GRID + 2)
    gain: np.ndarray = floats(GRID, GRID)
    column_sums: np.ndarray = floats(3, SIDE)


@inlined
def histogram_gradients(features: Features, patch: Patch, rows: int) -> None:
    """Fill the direction channels of the first `rows` cell rows, with votes linear in x, y and angle."""
    pixels, strength, direction, votes = patch.pixels, features.strength, features.direction, features.votes
    cells = features.cells
    for y in range(CELL * rows + 2):
        row, phase = (y + 2) // CELL, (y + 2) % CELL
        lower, upper = row & 1, 1 - (row & 1)
        if phase == 0 or y == 0:
            for channel in range(DIRECTIONS + 1):
                for x in range(SIDE + CELL):
                    votes[lower, channel, x] = 0
        if 0 < y < CELL * rows - 1:
            for x in range(1, SIDE - 1):
                best = gx = gy = float32(0)
                for colour in range(3):
                    dx = pixels[colour, y, x + 1] - pixels[colour, y, x - 1]
                    dy = pixels[colour, y + 1, x] - pixels[colour, y - 1, x]
                    if dx * dx + dy * dy > best:
                        best, gx, gy = dx * dx + dy * dy, dx, dy
                # atan2 in turns, to a third of a degree.
                t = (abs(gy) - abs(gx)) / (abs(gx) + abs(gy) + float32(1e-6))
                turn = float32(0.125) + t * (float32(0.1545) - float32(0.0295) * t * t)
                turn = float32(0.5) - turn if gx < 0 else turn
                turn = float32(1) - turn if gy < 0 else turn
                strength[x] = math.sqrt(best)
                direction[x] = turn * float32(DIRECTIONS - 1e-4)
            share = float32((phase + 0.5) / CELL)
            for x in range(1, SIDE - 1):
                slot = np.uint32(np.int32(direction[x]))
                after = (direction[x] - float32(slot)) * strength[x]
                before = strength[x] - after
                votes[lower, slot, x + 2] += share * before
                votes[lower, slot + 1, x + 2] += share * after
                votes[upper, slot, x + 2] += before - share * before
                votes[upper, slot + 1, x + 2] += after - share * after
        if phase == CELL - 1 and row:
            for x in range(SIDE + CELL):
                votes[upper, 0, x] += votes[upper, DIRECTIONS, x]
            for channel in range(DIRECTIONS):
                for x in range(GRID):
                    total = float32(0)
                    for i in range(2 * CELL):
                        total += votes[upper, channel, CELL * x + i] * float32(CELL - abs(i + 0.5 - CELL))
                    cells[channel, uintp(row - 1), x] = total * float32(1 / CELL**3)


@inlined
def normalise_gradients(features: Features, rows: int) -> None:
    """Add the orientation channels, and divide all by the gradient energy around each cell."""
    cells, energy, gain = features.cells, features.energy, features.gain
    for y in range(rows):
        for x in range(GRID):
            total = float32(0)
            for channel in range(ORIENTATIONS):
                both = cells[channel, y, x] + cells[channel + ORIENTATIONS, y, x]
                cells[DIRECTIONS + channel, y, x] = both
                total += both * both
            energy[y, x + 1] = total
        energy[y, 0], energy[y, GRID + 1] = energy[y, 1], energy[y, GRID]
    for y in range(rows):
        above, below = uintp(max(y - 1, 0)), uintp(min(y + 1, rows - 1))
        for x in range(GRID):
            total = float32(NOISE_ENERGY)
            for i in range(3):
                column = energy[y, x + i] + float32(0.5) * (energy[above, x + i] + energy[below, x + i])
                total += column if i == 1 else float32(0.5) * column
            gain[y, x] = float32(1) / math.sqrt(total)
    for channel in range(GRADIENTS):
        for y in range(rows):
            for x in range(GRID):
                cells[channel, y, x] = min(cells[channel, y, x] * gain[y, x], float32(CLIP))


@inlined
def average_colours(features: Features, patch: Patch) -> None:
    """Fill the last three channels: brightness, and a hue vector that saturates at strong colours."""
    pixels, cells, sums = patch.pixels, features.cells, features.column_sums
    for y in range(GRID):
        for colour in range(3):
            for x in range(SIDE):
                total = float32(0)
                for i in range(CELL):
                    total += pixels[colour, CELL * y + i, x]
                sums[colour, x] = total * float32(1 / (255 * CELL * CELL))
        for x in range(GRID):
            blue = green = red = float32(0)
            for i in range(CELL):
                blue += sums[0, CELL * x + i]
                green += sums[1, CELL * x + i]
                red += sums[2, CELL * x + i]
            light, u, v = (
                (blue + green + red) * float32(1 / 3),
                red - green,
                (red + green) * float32(0.5) - blue,
            )
            gain = float32(HUE_WEIGHT) / (math.sqrt(u * u + v * v) + float32(0.3) * light + float32(0.06))
            cells[GRADIENTS, y, x] = float32(BRIGHTNESS_WEIGHT) * (light - float32(0.5))
            cells[GRADIENTS + 1, y, x] = u * gain
            cells[GRADIENTS + 2, y, x] = v * gain
