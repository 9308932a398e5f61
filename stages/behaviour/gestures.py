"""Nods and shakes: a sinusoid explains the head's pitch or yaw for two cycles, and for as long as it goes on.

A filter bank finds it. Its ends are the change points of its gain over no gesture, as in Page's CUSUM test.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from mien.stages.behaviour import rhythm
from mien.stages.behaviour.detectors import Event, began, interval
from mien.stages.behaviour.rhythm import RATE_HZ, SAMPLES, Sway
from mien.stages.face_measures import IBUG_POINTS
from mien.stages.lds.identify.oscillation import FEWEST_SAMPLES, oscillation

KINDS = ("shake", "nod")  # by the channel that swings: yaw, pitch
LEAST = 1.25  # degrees of amplitude; speech alone rocks the head by 1
SURE, GOING = 0.8, 0.5  # the share that a filter must explain to begin a gesture, and to keep it in tune
FEWEST_CYCLES = 1.75  # which is two, less the error of its ends; a glance and back is one
FADED = 0.4  # of the fitted swing is enough to go on, since the fit lags behind one that dies out
PATIENCE_CYCLES, PATIENCE_S = 0.75, 0.4  # a gesture that has gained nothing for either is over
# Changing light can swing the angle of a still head by this many degrees. It cannot move the nose, as a turn
# does by about 0.01 of the face's width a degree.
BY_LIGHT, LEAST_TRAVEL = 2.7, 0.003
NOSE, CHEEKS = 30, (0, 16)
FITTED_CYCLES = 5  # of a longer gesture, whose rate wanders, the middle ones are fitted
LONGEST_S = 30.0  # one that goes on is reported in parts
MOVES = 4  # of LEAST each. A head that has made fewer cannot have gestured, and the filters are spared

Points = list[list[float]]


@dataclass
class _Gesture:
    """Its ends are counted in samples of the grid."""

    channel: int
    sway: Sway
    amplitude: float
    begin: int
    end: int
    gain: float  # since `end`, where it was greatest


class Gestures:
    """One head makes one gesture at a time."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float, float, float]] = deque()  # t, angles, nose
        self._grid = np.empty((8 * SAMPLES, 2))
        self._gesture: _Gesture | None = None
        self._moves: deque[int] = deque(maxlen=MOVES)
        self._anchor = 0.0, 0.0  # the angles after the last move
        self._origin = self._width = 0.0
        self._now = self._filled = self._free = 0  # the last sample; rows in use; the last gesture's end

    def update(self, t: float, yaw: float, pitch: float, points: Points | None) -> list[Event]:
        samples, x, y, self._width = self._samples, 0.0, 0.0, 0.0
        if points and len(points) == IBUG_POINTS:
            (x, y), self._width = points[NOSE], math.dist(points[CHEEKS[0]], points[CHEEKS[1]])
        if not samples:
            self._origin, self._now, self._free, self._filled = t, 0, 0, 2 * SAMPLES
            self._grid[:] = self._anchor = yaw, pitch
            self._moves.extend([-SAMPLES] * MOVES)
        then, old_yaw, old_pitch, _, _ = samples[-1] if samples else (t, yaw, pitch, x, y)
        samples.append((t, yaw, pitch, x, y))
        while samples[0][0] < t - LONGEST_S - 1:
            samples.popleft()
        events = []
        while (due := self._origin + (self._now + 1) / RATE_HZ) <= t + 1e-6:
            share = (due - then) / (t - then)
            self._add(old_yaw + share * (yaw - old_yaw), old_pitch + share * (pitch - old_pitch))
            if self._gesture:
                events += self._follow(self._gesture)
            elif self._now - self._moves[0] < SAMPLES and self._now - self._moves[-1] < SAMPLES / 4:
                events += self._search()
        return events

    def finish(self) -> list[Event]:
        events = self._end()
        self._samples.clear()
        return events

    def _time(self, sample: int) -> float:
        return min(self._origin + sample / RATE_HZ, self._samples[-1][0])

    def _add(self, yaw: float, pitch: float) -> None:
        grid = self._grid
        if self._filled == len(grid):
            grid[: 2 * SAMPLES], self._filled = grid[-2 * SAMPLES :], 2 * SAMPLES
        grid[self._filled, 0], grid[self._filled, 1] = yaw, pitch
        self._filled += 1
        self._now += 1
        if abs(yaw - self._anchor[0]) > LEAST or abs(pitch - self._anchor[1]) > LEAST:
            self._anchor = yaw, pitch
            self._moves.append(self._now)

    def _last(self, count: int) -> np.ndarray:
        return self._grid[self._filled - count : self._filled]

    def _search(self) -> list[Event]:
        angles, room = self._last(SAMPLES), self._now - self._free
        shares = rhythm.shares(angles)
        if room < SAMPLES:
            shares[room + 2 < rhythm.LENGTHS] = 0
        if shares.item(shares.argmax()) < SURE:
            return []
        shares[shares < rhythm.BY_CHANCE] = 0
        for channel in np.argsort(-shares.max(axis=0)).tolist():
            index = int(shares[:, channel].argmax())
            sway, across = (rhythm.sway(index, angles[:, each]) for each in (channel, 1 - channel))
            amplitude = abs(sway.phasor)
            if shares[index, channel] < SURE or amplitude < max(LEAST, abs(across.phasor)):
                continue
            reach = min(int(1.5 * rhythm.LENGTHS[index]), room)
            gains = sway.gains(self._last(reach + 1)[:, channel])
            first, last, start = int(gains.argmin()), int(gains.argmax()), self._now - reach
            gesture = _Gesture(channel, sway, amplitude, start + first, start + last, gains[-1] - gains[last])
            if (last - first) * sway.omega >= FEWEST_CYCLES * math.tau and self._is_real(gesture):
                self._gesture = gesture
                return [began(KINDS[channel], self._time(gesture.begin))]
        return []

    def _is_real(self, gesture: _Gesture) -> bool:
        """Whether enough frames show it and, if light could have faked it, the nose went along."""
        samples = self._between(self._time(gesture.begin), self._time(self._now))
        if len(samples) < FEWEST_SAMPLES:
            return False
        if gesture.amplitude > BY_LIGHT or not self._width:
            return True
        t, angle, nose = samples[:, [0, 1 + gesture.channel, 3 + gesture.channel]].T
        travel = np.linalg.lstsq(np.column_stack([angle, t - t[0], np.ones(len(t))]), nose, rcond=None)[0][0]
        return bool(abs(travel) > LEAST_TRAVEL * self._width)

    def _follow(self, gesture: _Gesture) -> list[Event]:
        angles, sway = self._last(SAMPLES)[:, gesture.channel], gesture.sway
        gesture.gain += sway.gain(angles.item(-1) - angles.item(-2), max(FADED, LEAST / abs(sway.phasor)))
        if gesture.gain < 0:
            patience = min(PATIENCE_CYCLES * math.tau / sway.omega, PATIENCE_S * RATE_HZ)
            return self._end() if self._now - gesture.end >= patience else []
        gesture.gain, gesture.end = 0.0, self._now
        first = max(sway.filter - 2, 0)
        near = rhythm.shares(angles)[first : sway.filter + 3]
        best = int(near.argmax())
        if near[best] > GOING and abs((tuned := rhythm.sway(first + best, angles)).phasor) > LEAST:
            gesture.sway = tuned
        return self._end() if gesture.end - gesture.begin >= LONGEST_S * RATE_HZ else []

    def _end(self) -> list[Event]:
        gesture, self._gesture = self._gesture, None
        if gesture is None:
            return []
        self._free, begin, end = gesture.end, self._time(gesture.begin), self._time(gesture.end)
        hz, amplitude = gesture.sway.omega * RATE_HZ / math.tau, gesture.amplitude
        spare = max(end - begin - FITTED_CYCLES / hz, 0) / 2
        samples = self._between(begin + spare, end - spare)
        mode = oscillation(samples[:, 1 + gesture.channel], samples[:, 0], hz)
        if mode and mode.share > GOING and round((end - begin) * mode.frequency_hz) >= 2:
            hz, amplitude = mode.frequency_hz, mode.amplitude
        count = max(round((end - begin) * hz), 2)  # as many as it began with, though it may have slowed since
        return [
            interval(KINDS[gesture.channel], begin, end, count=count, frequency_hz=hz, amplitude=amplitude)
        ]

    def _between(self, begin: float, end: float) -> np.ndarray:
        since = takewhile(lambda sample: sample[0] >= begin - 1e-6, reversed(self._samples))
        return np.array([each for each in since if each[0] <= end + 1e-6][::-1]).reshape(-1, 5)
