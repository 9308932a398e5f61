"""The dynamics step: fits each slot's signals."""

from collections.abc import Callable

from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.steps.signals import Dynamics

SAME_SHAPE = 0.02  # the share by which width over height may change through rounding to whole blocks
OTHER_SHAPE = "--scale is for %d x %d, and %d x %d has another shape; signals in mm are nil at that size"


class DynamicsStep:
    """`new_dynamics` is told whether the slot has a face."""

    def __init__(self, new_dynamics: Callable[[bool], Dynamics]) -> None:
        self._new_dynamics = new_dynamics
        self._slots: list[Dynamics] = []
        self._unsaid = {"gaps", "sparse", "aliasing", "highpass"}  # reasons that a setting can remove
        self._first_size: list[int] = []

    def __call__(self, packet: Packet) -> None:
        if (frame := packet.frame) is None:
            return
        if packet.follow is not None:
            self._slots = [self._new_dynamics(packet.follow["faces"] > 0) for _ in packet.states]
            self._first_size = packet.follow.get("first_size", frame.pixels.shape[1::-1])
        if packet.follow is not None or packet.is_resized:
            self._resize(frame)
        for dynamics, state in zip(self._slots, packet.states, strict=True):
            if not frame.has_rate:
                state["dynamics"] = dynamics.without_rate(state)
                continue
            state["dynamics"] = dynamics.update(state, state["slot"] in packet.reboxed, frame.is_repeat)
            for signal, estimate in state["dynamics"].items():
                if (reason := estimate["reason"]) in self._unsaid:
                    self._unsaid.remove(reason)
                    log.warning("signal %s is undetermined: %s", signal, dynamics.remedy(signal, reason))
        if packet.wants_systems:
            packet.systems = [dynamics.models() for dynamics in self._slots]

    def _resize(self, frame: Frame) -> None:
        (height, width, _), (first_width, first_height) = frame.pixels.shape, self._first_size
        pixel = first_width / width, first_height / height
        # A picture of another shape may be cropped or stretched, and nothing says which.
        is_known = abs(pixel[0] / pixel[1] - 1) <= SAME_SHAPE
        for dynamics in self._slots:
            dynamics.resize(pixel if is_known else None)
        if not is_known and any(dynamics.is_scaled for dynamics in self._slots):
            log.warning(OTHER_SHAPE, first_width, first_height, width, height)
