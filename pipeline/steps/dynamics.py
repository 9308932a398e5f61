"""The dynamics step: fits each slot's signals."""

from collections.abc import Callable

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Packet
from mien.pipeline.steps.signals import Dynamics


class DynamicsStep:
    """`new_dynamics` is told whether the slot has a face."""

    def __init__(self, new_dynamics: Callable[[bool], Dynamics]) -> None:
        self._new_dynamics = new_dynamics
        self._slots: list[Dynamics] = []
        self._unsaid = {"gaps", "sparse", "aliasing", "highpass"}  # reasons that a setting can end

    def __call__(self, packet: Packet) -> None:
        if packet.frame is None:
            return
        if packet.follow is not None:
            self._slots = [self._new_dynamics(packet.follow["faces"] > 0) for _ in packet.states]
        for dynamics, state in zip(self._slots, packet.states, strict=True):
            state["dynamics"] = dynamics.update(state, state["slot"] in packet.reboxed)
            for signal, estimate in state["dynamics"].items():
                if (reason := estimate["reason"]) in self._unsaid:
                    self._unsaid.remove(reason)
                    log.warning("signal %s is undetermined: %s", signal, dynamics.remedy(signal, reason))
        if packet.wants_systems:
            packet.systems = [dynamics.models() for dynamics in self._slots]
