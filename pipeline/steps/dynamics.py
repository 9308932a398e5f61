"""The dynamics step: fits each slot's signals."""

from collections.abc import Callable

from mien.configs.signals import DynamicsConfig
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import Map
from mien.pipeline.steps.scene import Scene
from mien.pipeline.steps.signals import Dynamics

SAME_SHAPE = 0.02  # the share by which width over height may change through rounding to whole blocks
OTHER_SHAPE = "%s is for %d x %d, and %d x %d has another shape; signals in mm are nil at that size"
NO_SUCH_SLOT = "signals.%s uses slot %d, but the last slot is now %d; it is nil until there is one"
SHOWS_NO_ROLL = (
    "the reference is too round or plain to show the camera's roll; choose another, or add a second"
)


class DynamicsStep:
    """`new_dynamics` is given whether the slot has a face, its number, and the scene."""

    def __init__(
        self, settings: DynamicsConfig, new_dynamics: Callable[[bool, int, Scene], Dynamics]
    ) -> None:
        self._settings, self._new_dynamics = settings, new_dynamics
        self._scene = Scene(settings)
        self._slots: list[Dynamics] = []
        self._unsaid = {"gaps", "sparse", "aliasing", "highpass"}  # reasons that a setting can remove
        self._first_size: list[int] = []

    def __call__(self, packet: Packet) -> None:
        if (frame := packet.frame) is None:
            return
        if packet.follow is not None:
            self._start(packet, packet.follow, frame)
        # A scene in pixels starts afresh at a new size, and one in mm may begin at another than the first.
        if packet.is_resized or (packet.follow is not None and self._scene.is_in_mm):
            self._resize(frame)
        self._scene.update(packet.states)
        for dynamics, state in zip(self._slots, packet.states, strict=True):
            if not frame.has_rate:
                state["dynamics"] = dynamics.without_rate(state)
                continue
            state["dynamics"] = dynamics.update(state, packet.reboxed, frame.is_repeat)
            for signal, estimate in state["dynamics"].items():
                if (reason := estimate["reason"]) in self._unsaid:
                    self._unsaid.remove(reason)
                    log.warning("signal %s is undetermined: %s", signal, dynamics.remedy(signal, reason))
        if packet.wants_systems:
            packet.systems = [dynamics.models() for dynamics in self._slots]

    def _start(self, packet: Packet, follow: Map, frame: Frame) -> None:
        count, self._scene = len(packet.states), Scene(self._settings, follow.get("origins", ()))
        self._slots = [self._new_dynamics(follow["faces"] > 0, slot, self._scene) for slot in range(count)]
        self._first_size = follow.get("first_size", frame.pixels.shape[1::-1])
        for signal, slots in self._slots[0].slots.items():
            if max(slots) >= count:
                log.warning(NO_SUCH_SLOT, signal, max(slots), count - 1)
        if [each["angle"] for each in packet.references] == [None]:
            log.warning(SHOWS_NO_ROLL)

    def _resize(self, frame: Frame) -> None:
        (height, width, _), (first_width, first_height) = frame.pixels.shape, self._first_size
        pixel = first_width / width, first_height / height
        # A picture of another shape may be cropped or stretched, and nothing says which.
        is_known = abs(pixel[0] / pixel[1] - 1) <= SAME_SHAPE
        self._scene.resize(pixel if is_known else None)
        if not is_known and self._scene.is_in_mm:
            option = "--plane" if self._settings.plane else "--scale"
            log.warning(OTHER_SHAPE, option, first_width, first_height, width, height)
