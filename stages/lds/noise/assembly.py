"""The system that is published: the interval's free response, with random force allowed for.

A free response explains a driven mode as several that swell and fade. Here those become one again, with the
system's own damping. Every other mode gets an error, and evidence of growth, that allow for a force.
"""

import math

import numpy as np

from mien.stages.estimate import UNSTABLE
from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import DECISIVE
from mien.stages.lds.layout import THRESHOLD, Component, Remembered, Signal
from mien.stages.lds.modal import long_axis
from mien.stages.lds.noise.cluster import Cluster, cluster_growth, cluster_of, leader_of, modes_near
from mien.stages.lds.noise.evidence import is_driven, variance
from mien.stages.lds.noise.likelihood import OSCILLATION
from mien.stages.lds.noise.memory import recall
from mien.stages.lds.noise.resonance import GIVEN_RATE, Resonance, maximise

# What it costs to explain a swell by a stronger force. Gusts are common, but a force that starts on a mode
# which has been free and steady is rare.
GUST, ONSET = THRESHOLD / 4, 3 * THRESHOLD / 4


@kernel
def needed_growth(signal: Signal) -> float:
    """The evidence that raises `unstable`. Half of it keeps the flag."""
    return THRESHOLD / 2 if signal.verdict.flag == UNSTABLE else THRESHOLD


@kernel
def assemble(signal: Signal, history: np.ndarray) -> None:
    """Write `signal.system`. The remembered modes are weighed first, then the fit's others, largest first."""
    fit, system, memory = signal.fit, signal.system, signal.memory
    system.samples, system.span, system.dt, system.resting = fit.samples, fit.span, fit.dt, fit.resting
    system.energy, system.count, signal.since_frame = fit.energy, 0, -1
    for c in range(signal.channels):
        system.centre[c] = fit.centre[c]
    own_axis, unplaced = np.zeros((1, signal.channels))[0], (1 << fit.count) - 1
    for r in range(0 if fit.resting else memory.count + fit.count):
        known, is_known = memory.modes[min(r, len(memory.modes) - 1)], r < memory.count
        if is_known:
            direction = known.direction[: signal.channels]
            members = modes_near(fit, known.rate.imag, direction) & unplaced & _nearest_to(signal, r)
            leader = leader_of(fit, members)
            if leader < 0 and not known.driven:
                continue
        else:
            leader, direction = leader_of(fit, unplaced), own_axis
            if leader < 0:
                break
            unplaced &= ~(1 << leader)
            if fit.modes[leader].significance <= 1:
                _placed(signal, leader)
                continue
            long_axis(fit.modes[leader], direction)
            members = modes_near(fit, fit.modes[leader].rate.imag, direction) | 1 << leader
        is_clear = leader >= 0 and fit.modes[leader].significance > 1
        rate = fit.modes[leader].rate if is_clear or not known.driven else known.rate
        cluster = cluster_of(signal, history, leader, members, rate, direction)
        if not is_known and leader_of(fit, cluster.members) != leader:  # it is part of a larger mode
            _placed(signal, leader).significance = 0.0
            continue
        evidence = _growth(signal, history, cluster, leader, direction) if leader >= 0 else 0.0
        grows = evidence > needed_growth(signal)
        is_plain = leader >= 0 and fit.modes[leader].significance > DECISIVE
        if is_known and not grows and _holds(signal, known, cluster, is_plain):
            mode = _placed(signal, max(leader, 0))
            _track(mode, known.rate, variance(cluster.joint_band, cluster.joint) * fit.samples)
            mode.growth_se, mode.driven = known.growth_se, known.driven
            mode.growth_evidence = known.growth_evidence * is_plain
            signal.since_frame = (
                known.frame if signal.since_frame < 0 else min(signal.since_frame, known.frame)
            )
            unplaced &= ~(members | cluster.members)
        elif is_clear or grows:
            mode, found = _placed(signal, leader), cluster.mode
            mode.growth_evidence, mode.driven = evidence, is_driven(cluster.band, found)
            if found.force_evidence > THRESHOLD / 2:
                mode.growth_se = max(mode.growth_se, found.growth_se / fit.dt)
            unplaced &= ~(1 << leader)
            if mode.driven or (grows and not (is_clear and mode.rate.real > 0)):
                rate = complex(found.growth / fit.dt, found.omega / fit.dt)
                _track(mode, rate, variance(cluster.band, found) * fit.samples)
                unplaced &= ~cluster.members


@kernel
def _nearest_to(signal: Signal, r: int) -> int:
    """The fit's modes to which no other remembered mode is nearer in frequency."""
    fit, memory, members = signal.fit, signal.memory, -1
    for m in range(fit.count):
        omega = fit.modes[m].rate.imag
        for k in range(memory.count):
            if abs(memory.modes[k].rate.imag - omega) < abs(memory.modes[r].rate.imag - omega):
                members &= ~(1 << m)
    return members


@kernel
def _growth(
    signal: Signal, history: np.ndarray, cluster: Cluster, leader: int, direction: np.ndarray
) -> float:
    """The leader's evidence of growth. Where it may pass, the memory is asked how the mode was before."""
    settings, past, mode = signal.settings, signal.memory.asked, signal.fit.modes[leader]
    evidence = cluster_growth(cluster, settings.steady_change, 0.0, ONSET)
    if evidence < needed_growth(signal) / 2:
        return min(evidence, 0.0)
    force, past.rate = 0.0, complex(0.0, mode.rate.imag)
    for c in range(len(direction)):
        past.direction[c] = direction[c]
    # The last half window is left out, so that a swell cannot pass for its own force.
    if (
        mode.rate.imag * settings.window_s > math.tau
        and recall(signal, history, past, math.inf, settings.window_s / 2, 0.0, math.inf) > THRESHOLD
    ):
        is_steady = abs(past.rate.real) * past.span < math.log(1 + settings.steady_change)
        if is_steady and not past.is_forced and past.span > settings.window_s / 2:
            return evidence
        force = past.force
    # Irregular motion can look like a growing mode for a while, but seldom so plainly.
    if mode.significance < 2 * DECISIVE * needed_growth(signal) / THRESHOLD:
        return 0.0
    alike = 0.0  # a blow near the end is fitted by many modes that grow alike, none of them the most of it
    for m in range(signal.fit.count):
        alike += signal.fit.modes[m].energy * (2 * signal.fit.modes[m].rate.real > mode.rate.real)
    return cluster_growth(cluster, settings.steady_change, force, GUST) if 2 * mode.energy > alike else 0.0


@kernel
def _holds(signal: Signal, known: Remembered, cluster: Cluster, is_plain: bool) -> bool:
    """Whether a remembered mode says more than the interval can, and fits it about as well as its own."""
    if not (known.driven or (is_plain and known.growth_evidence > THRESHOLD)):
        return False
    rate, noise = known.rate * signal.fit.dt, cluster.mode.noise
    start = Resonance(rate.real, rate.imag, known.force, known.tilt, noise, 0.0, 0.0, 0.0, 0.0)
    same = maximise(cluster.joint_band, np.int64(OSCILLATION), start, np.int64(GIVEN_RATE), known.force)
    return same.deviance < cluster.deviance + THRESHOLD


@kernel
def _placed(signal: Signal, m: int) -> Component:
    """A copy of the fit's mode, in the system's next place."""
    system = signal.system
    system.count += 1
    system.modes[system.count - 1] = signal.fit.modes[m]
    return system.modes[system.count - 1]


@kernel
def _track(mode: Component, rate: complex, energy: float) -> None:
    mode.rate, mode.energy, mode.significance, mode.is_tracked = rate, energy, math.inf, True
