"""Users' commands: checked on the control socket, then queued for capture to put on a frame."""

import time
from collections import deque
from concurrent.futures import Future
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from mien.pipeline.messages import wire
from mien.pipeline.messages.wire import MAX_SLOTS, Map
from mien.pipeline.net.keys import Key
from mien.pipeline.net.service import Answer, Service, refusal

MAX_QUEUED = 64
PATIENCE_S = 1.5  # a command that meets no frame in this time is refused, not applied at some later moment


class _Command(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Follow(_Command):
    command: Literal["follow"]
    boxes: list[Annotated[list[float], Field(min_length=4, max_length=4)]] = Field(
        min_length=1, max_length=MAX_SLOTS
    )


class Marker(_Command):
    command: Literal["marker"]
    name: str = Field(min_length=1, max_length=200)


class Plain(_Command):
    command: Literal["reset", "start_recording", "stop_recording"]


COMMANDS: TypeAdapter[Follow | Marker | Plain] = TypeAdapter(
    Annotated[Follow | Marker | Plain, Field(discriminator="command")]
)


class ControlService(Service):
    def __init__(self, endpoint: str, key: Key) -> None:
        self.queue: deque[tuple[Map, Future[Map], float]] = deque()
        super().__init__(endpoint, key, self._enqueue)

    def refuse_overdue(self) -> None:
        while self.queue and time.monotonic() > self.queue[0][2]:
            self.queue.popleft()[1].set_exception(TimeoutError("the source is giving no frames"))

    def _enqueue(self, request: Map) -> Answer:
        try:
            command = COMMANDS.validate_python(request).model_dump()
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(
                f"{'.'.join(map(str, fault['loc'])) or 'command'}: {fault['msg']:.300}"
            ) from None
        if len(self.queue) >= MAX_QUEUED:
            raise ValueError(f"over {MAX_QUEUED} commands are waiting")
        outcome: Future[Map] = Future()
        outcome.add_done_callback(lambda _: self.wake())
        self.queue.append((command, outcome, time.monotonic() + PATIENCE_S))

        def answer() -> bytes | None:
            if not outcome.done():
                return None
            error = outcome.exception()
            return refusal(error) if error else wire.pack({"ok": True, **outcome.result()})

        return answer
