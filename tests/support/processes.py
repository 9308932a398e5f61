"""The `mien` command as users run it, and subscribers to watch it with."""

import json
import socket
import subprocess
import sys
import threading
import time

from mien.pipeline import subscribe

MIEN = [sys.executable, "-m", "mien.pipeline"]
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def mien(*arguments, expect=0, **options):
    done = subprocess.run(
        [*MIEN, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == expect, done.stderr
    return done


def refusal(*arguments, **options):
    """The one line of a command that must fail."""
    done = subprocess.run(
        [*MIEN, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode in (1, 2), done.stderr
    (line,) = done.stderr.splitlines()
    return line


def until(condition, timeout_s=90):
    """The condition's first true value. The timeout only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def untimed(messages):
    return [{key: value for key, value in each.items() if key != "timing"} for each in messages]


class Process(subprocess.Popen):
    """Keeps what the process says on standard error."""

    def __init__(self, command, **options):
        super().__init__([*map(str, command)], stderr=subprocess.PIPE, text=True, **options)
        self.said = ""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.stderr:
            for line in self.stderr:
                self.said += line

    def finish(self, expect=0):
        self.wait(120)
        self._reader.join(10)
        assert self.returncode == expect, self.said
        return self.said


class Watcher(threading.Thread):
    """Collects a run's messages as they come."""

    def __init__(self, endpoint, topics=""):
        super().__init__(daemon=True)
        self.messages, self.error = [], None
        self._stream = subscribe(endpoint, topics, timeout_s=120)
        self.start()

    def run(self):
        try:
            for each in self._stream:
                self.messages.append(each)
        except OSError as error:
            self.error = error

    def of(self, topic, **fields):
        bodies = [body for name, body in list(self.messages) if name.startswith(topic)]
        return [body for body in bodies if all(body.get(key) == value for key, value in fields.items())]

    def wait_for(self, topic, count=1, **fields):
        until(lambda: len(self.of(topic, **fields)) >= count)
        return self.of(topic, **fields)[count - 1]

    def wait_for_more(self, topic, count):
        return self.wait_for(topic, len(self.of(topic)) + count)
