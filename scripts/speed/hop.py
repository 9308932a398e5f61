"""What it costs to send a frame to a step in another process and hear back, beside imagezmq."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import imagezmq
import numpy as np
import psutil
from support.processes import free_endpoint
from tables import Table

from mien.configs.loading import load_config
from mien.pipeline import track
from mien.pipeline.graph.remote import connect_to_step, serve_step
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.net.keys import Key
from mien.pipeline.net.sockets import new_context
from mien.pipeline.steps.user import UserSteps
from speed.scenes import VGA, Scenes

ROUNDS, ROUND_S = 5, 0.5

Send = Callable[[np.ndarray], object]


def _serve_step(endpoint: str, key: Key | None) -> None:
    serve_step(
        lambda frame, _: {"corner": frame[-1, -1, 0]}, endpoint, key, threading.Event(), lambda _: None
    )


def _serve_hub(endpoint: str) -> None:
    hub = imagezmq.ImageHub(endpoint)
    while hub.recv_image():
        hub.send_reply()


@contextmanager
def _server(serve: Callable[..., None], *arguments: object) -> Iterator[tuple[str, psutil.Process]]:
    endpoint = free_endpoint()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(endpoint, *arguments))
    process.start()
    try:
        yield endpoint, psutil.Process(process.pid)
    finally:
        process.kill()


@contextmanager
def imagezmq_hop() -> Iterator[tuple[Send, psutil.Process]]:
    with _server(_serve_hub) as (endpoint, hub), imagezmq.ImageSender(endpoint) as sender:
        yield lambda image: sender.send_image("cam0", image), hub


def cost_of(send: Send, server: psutil.Process, images: list[np.ndarray]) -> tuple[float, float]:
    """Processor milliseconds a frame at both ends together, and the median round trip."""
    send(images[0])
    before, marks = time.process_time() + sum(server.cpu_times()[:2]), [time.perf_counter()]
    while marks[-1] - marks[0] < ROUND_S:
        send(images[len(marks) % len(images)])
        marks.append(time.perf_counter())
    spent = time.process_time() + sum(server.cpu_times()[:2]) - before
    return 1000 * spent / (len(marks) - 1), 1000 * float(np.median(np.diff(marks)))


def hop(scenes: Scenes) -> Table:
    yield [
        "Processor ms at both ends / round trip ms",
        "imagezmq",
        "mien",
        "Share",
        "By the socket",
        "The same, keyed",
    ]
    state = next(track([(0, scenes.loop(VGA, 1)[0])]))
    del state["dynamics"], state["timing"]
    with ExitStack() as stack:
        context = new_context()
        stack.callback(context.destroy)
        ways = [stack.enter_context(imagezmq_hop())]
        for key, is_shared in ((None, True), (None, False), (Key.generate(), False)):
            endpoint, server = stack.enter_context(_server(_serve_step, key))
            # With no shared_memory, as to another host or on another system.
            with (
                nullcontext()
                if is_shared
                else patch("mien.pipeline.graph.remote.new_shared_memory", lambda: None)
            ):
                contact = connect_to_step(context, endpoint, key)
            step = UserSteps([contact], load_config(), threading.Event())
            ways.append((lambda image, step=step: step(Packet(Frame(0, 0.0, image), states=[state])), server))
        for width, height in ((320, 240), VGA, (1920, 1080)):
            images = scenes.loop((width, height), 1)[:8]
            peer, ours, *others = np.median(
                [[cost_of(*way, images) for way in ways] for _ in range(ROUNDS)], axis=0
            )
            cells = ("{:.2f} / {:.2f}".format(*each) for each in (peer, ours, ours / peer, *others))
            yield [f"{width} x {height}", *cells]
