"""Users' commands: checked on the control socket, then queued for capture to put on a frame."""

import time
from collections import deque
from concurrent.futures import Future
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from mien.pipeline.messages import wire
from mien.pipeline.messages.wire import MAX_SLOTS, Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.service import Answer, Service, refusal

MAX_CLOCK_GAP_S = 600  # a marker further from now than this is on another clock, or in another unit


class _ControlCommand(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Follow(_ControlCommand):
    command: Literal["follow"]
    boxes: list[Annotated[list[float], Field(min_length=4, max_length=4)]] = Field(
        min_length=1, max_length=MAX_SLOTS
    )
    frame: int | None = None  # of the preview picture that they were drawn on


class Marker(_ControlCommand):
    command: Literal["marker"]
    name: str = Field(min_length=1, max_length=200)
    unix_time: float | None = None

    @field_validator("unix_time")
    @classmethod
    def _is_near_now(cls, seconds: float | None) -> float | None:
        if seconds is not None and abs(seconds - time.time()) > MAX_CLOCK_GAP_S:
            raise ValueError(
                f"it is {seconds - time.time():+.3g} s from this host's clock; give seconds since 1970, "
                f"within {MAX_CLOCK_GAP_S} s of now"
            )
        return seconds


class Plain(_ControlCommand):
    command: Literal["reset", "start_recording", "stop_recording"]


COMMANDS: TypeAdapter[Follow | Marker | Plain] = TypeAdapter(
    Annotated[Follow | Marker | Plain, Field(discriminator="command")]
)


class Request(NamedTuple):
    command: Map
    outcome: Future[Map]  # its result or its exception is the reply
    received: float  # by the wall clock


class ControlService(Service):
    port_setting = "publish.control_port"
    most_queued = 64

    def __init__(self, endpoint: str, key: Key) -> None:
        self.queue: deque[Request] = deque()
        super().__init__(endpoint, key, self._enqueue)

    def _enqueue(self, request: Map) -> Answer:
        try:
            command = COMMANDS.validate_python(request).model_dump()
        except ValidationError as error:
            fault = error.errors()[0]
            place, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
            raise ValueError(f"{place or 'command'}: {reason:.300}") from None
        if len(self.queue) >= self.most_queued:
            raise ValueError(f"over {self.most_queued} commands are waiting")
        outcome: Future[Map] = Future()
        outcome.add_done_callback(lambda _: self.wake())
        self.queue.append(Request(command, outcome, time.time()))

        def answer() -> bytes | None:
            if not outcome.done():
                return None
            error = outcome.exception()
            return refusal(error) if error else wire.pack({"ok": True, **outcome.result()})

        return answer
