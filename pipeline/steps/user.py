"""The user's steps: asks each in turn about a frame, and adds its numbers to the states as `extra`."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mien.configs.schema import Config
from mien.configs.signals import EXTRA_NAME
from mien.pipeline.messages.notices import log
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.wire import MAX_EXTRAS, Map
from mien.pipeline.steps.ports import Exchange, LinkClosed
from mien.stages.errors import InputError


class Contact(NamedTuple):
    """How to reach a step, on its thread or in its process."""

    name: str
    questions: Exchange
    answers: Exchange
    has_hung_up: Callable[[], bool] = lambda: False
    advice: str | None = None  # added to the error if the step has never answered


class UserSteps:
    def __init__(self, contacts: Sequence[Contact], config: Config, stop: threading.Event) -> None:
        self._contacts, self._settings, self._stop = contacts, config.steps, stop
        self._channels = [
            each for signal in config.signals.values() if signal.enabled for each in signal.channels
        ]
        self._owners: dict[str, Contact] = {}  # which step returns each name
        self._is_first = True

    def __call__(self, packet: Packet) -> None:
        if packet.is_last:
            self._name_missing()
        if packet.frame is None:
            return
        frame = Frame(packet.frame.number, packet.frame.t, packet.frame.pixels)
        for contact in self._contacts:
            try:
                extras = self._ask(contact, Packet(frame, states=packet.states))
            except InputError as error:
                error.args = (f"at frame {frame.number}, the step {contact.name} {error}",)
                raise
            for state, extra in zip(packet.states, extras, strict=True):
                state["extra"].update(extra)
        self._is_first = False

    def _name_missing(self) -> None:
        for kind, _, name in (channel.partition(".") for channel in self._channels):
            if kind == "extra" and name not in self._owners:
                given = ", ".join(self._owners) or "nothing"
                log.warning("a signal uses extra.%s, which no step returned; they gave %.200s", name, given)

    def _ask(self, contact: Contact, question: Packet) -> list[Map]:
        try:
            answer = self._exchange(contact, question)
            if "error" in answer:
                failure = InputError(" ".join(f"{answer['error']!s:.500}".split()))
                if "traceback" in answer:
                    failure.add_note(str(answer["traceback"]))
                raise failure
            # Checked again here, since any program may be listening at a step's endpoint.
            for _, extra in zip(question.states, answer["extras"], strict=True):
                for name, value in extra.items():
                    if value is not None and not (isinstance(value, float) and math.isfinite(value)):
                        raise TypeError
                    if self._owners.get(name) is not contact:
                        self._claim(name, contact)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError("sent an answer that cannot be read; is `mien step` running there?") from None
        return answer["extras"]

    def _exchange(self, contact: Contact, question: Packet) -> Map:
        key = "first_timeout_s" if self._is_first else "timeout_s"
        timeout_s = getattr(self._settings, key) * len(question.states)
        advice = f" ({contact.advice})" if contact.advice and self._is_first else ""
        deadline = time.monotonic() + timeout_s
        if not self._stop.is_set():
            contact.questions.put(question)
        while not self._stop.is_set():
            try:
                return contact.answers.get(briefly=True)
            except TimeoutError:
                if contact.has_hung_up():
                    raise InputError(f"hung up{advice}") from None
                if time.monotonic() > deadline:
                    raise InputError(f"gave no answer in {timeout_s:g} s (steps.{key}){advice}") from None
        raise LinkClosed

    def _claim(self, name: str, contact: Contact) -> None:
        if not EXTRA_NAME.fullmatch(name):
            raise ValueError
        if name in self._owners:
            raise InputError(f"returned {name!r}, as the step {self._owners[name].name} does")
        if len(self._owners) == MAX_EXTRAS:
            raise InputError(f"took the run past its limit of {MAX_EXTRAS} different names")
        self._owners[name] = contact
