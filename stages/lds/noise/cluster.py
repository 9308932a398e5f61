"""Is a group of the free response's modes several modes, or one that a force makes swell and fade?

A set of the fit's modes is the bits of a number.
"""

import math
from typing import NamedTuple

import numpy as np

from mien.stages.kernels.jit import kernel
from mien.stages.lds.identify.significance import DECISIVE
from mien.stages.lds.identify.variable_projection import price
from mien.stages.lds.layout import THRESHOLD, Fit, Signal
from mien.stages.lds.modal import add_free_run, share_along
from mien.stages.lds.noise.band import NEAR, band_about, reach
from mien.stages.lds.noise.evidence import growth_evidence
from mien.stages.lds.noise.likelihood import Band
from mien.stages.lds.noise.resonance import Resonance, examine, seed
from mien.stages.lds.window.grid import resample
from mien.stages.lds.window.history import TIMES, VALUES


class Cluster(NamedTuple):
    """Modes as one (`joint`), and the better account of their leader: that, or the leader by itself."""

    members: int  # those that `mode` accounts for
    joint_band: Band
    joint: Resonance
    band: Band
    mode: Resonance
    deviance: float  # of `mode`, with the price of the modes that it leaves to themselves


@kernel
def modes_near(fit: Fit, omega: float, direction: np.ndarray) -> int:
    members = 0
    for m in range(fit.count):
        if abs(fit.modes[m].rate.imag - omega) < NEAR * omega and share_along(fit.modes[m], direction) > 0.5:
            members |= 1 << m
    return members


@kernel
def leader_of(fit: Fit, members: int) -> int:
    """The member of most energy, or -1."""
    best = -1
    for m in range(fit.count):
        if members >> m & 1 and (best < 0 or fit.modes[m].energy > fit.modes[best].energy):
            best = m
    return best


@kernel
def cluster_of(
    signal: Signal, history: np.ndarray, leader: int, members: int, rate: complex, direction: np.ndarray
) -> Cluster:
    """Fit the members as one mode from `rate` on, and the leader alone with the others taken out."""
    fit, others = signal.fit, -1
    for m in range(fit.count if leader >= 0 else 0):
        other = fit.modes[m]  # a weak mode in the band may be the skirt of a driven one
        is_weak = other.significance < DECISIVE and other.energy < fit.modes[leader].energy
        if is_weak and abs(other.rate.imag - rate.imag) * fit.dt < reach(rate.imag * fit.dt, fit.samples):
            members |= 1 << m
        others += members >> m & 1
    joint_band = _band(signal, history, members, direction, rate.imag)
    joint = examine(joint_band, seed(rate.real * fit.dt, rate.imag * fit.dt), False)
    if others > 0:
        band, own = _band(signal, history, 1 << leader, direction, rate.imag), fit.modes[leader].rate
        alone = examine(band, seed(own.real * fit.dt, own.imag * fit.dt), False)
        deviance = alone.deviance + others * price(np.int64(1), float(fit.samples))
        if deviance < joint.deviance:
            return Cluster(1 << leader, joint_band, joint, band, alone, deviance)
    return Cluster(members, joint_band, joint, joint_band, joint, joint.deviance)


@kernel
def cluster_growth(cluster: Cluster, steady_change: float, force: float, rise: float) -> float:
    """As `growth_evidence`, with the joint mode among the rivals."""
    evidence = growth_evidence(cluster.band, cluster.mode, steady_change, force, rise)
    lead = cluster.joint.deviance - cluster.deviance
    if lead > 0 and evidence > THRESHOLD / 2:
        joint = growth_evidence(cluster.joint_band, cluster.joint, steady_change, force, rise)
        return min(evidence, lead + joint)
    return evidence


@kernel
def _band(signal: Signal, history: np.ndarray, members: int, direction: np.ndarray, omega: float) -> Band:
    """Of the interval's motion along `direction`, less the modes that are no members.

    Only the fit's residual is interpolated to the grid, since straight lines would distort fast modes.
    """
    fit, times = signal.fit, history[TIMES, signal.first : signal.end]
    t, left = np.zeros((1, len(times)))[0], np.zeros((1, len(times)))
    for i in range(len(t)):
        t[i] = times[i] - times[-1]
    for c in range(signal.channels):
        values = history[VALUES + c, signal.first : signal.end]
        for i in range(len(t)):
            left[0, i] += direction[c] * (values[i] - fit.centre[c])
    for m in range(fit.count):
        add_free_run(fit.modes[m], direction, -1.0, t, left[0])
    even = resample(t, left, fit.dt)[0]
    grid = np.zeros((1, len(even)))[0]
    for i in range(len(grid)):
        grid[i] = (i + 1 - len(grid)) * fit.dt
    for m in range(fit.count):
        if members >> m & 1:
            add_free_run(fit.modes[m], direction, 1.0, grid, even)
    return band_about(even, omega * fit.dt, 0.0, math.inf)
