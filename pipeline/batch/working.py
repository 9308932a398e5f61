"""Doing a batch's jobs: the same function in local processes or on Dask workers."""

import asyncio
import logging
import multiprocessing
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien.pipeline.batch.journal import PART
from mien.pipeline.batch.planning import Job
from mien.pipeline.batch.scratch import clear_abandoned, scratch_in
from mien.pipeline.batch.tables import write_part
from mien.pipeline.messages.notices import log
from mien.pipeline.outputs.summary import Summary
from mien.pipeline.run import Run
from mien.stages.errors import InputError

CONNECT_TIMEOUT_S = 10
MOST_WORKERS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


@dataclass
class Outcome:
    error: str | None = None
    made: list[Path] = field(default_factory=list)  # the job's outputs, whole but still in the hidden folder
    damage: str | None = None
    warnings: list[str] = field(default_factory=list)


class _Warnings(logging.Handler):
    """Keeps what a job's run would have said at a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.said: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            self.said.append(record.getMessage())


def process(job: Job, scratch: Path) -> Outcome:
    """Do a job in a hidden folder. Each attempt has its own, since Dask may repeat a job."""
    folder = scratch / secrets.token_hex(8)
    made = [folder / each.name for each in job.outputs]
    log.addHandler(warnings := _Warnings())
    try:
        folder.mkdir()
        files = [each for each in made if each.suffix != PART]
        with closing(Run(job.source, replace(job.options, out=files))) as run, closing(iter(run)) as packets:
            for part in set(made) - set(files):
                write_part(part, packets, Summary(run.config, run.algorithms.layout))
            for _ in packets:
                pass
    except Exception as error:
        shutil.rmtree(folder, ignore_errors=True)
        return Outcome(_naming(job, str(error) if isinstance(error, InputError) else repr(error)))
    finally:
        log.removeHandler(warnings)
    damage = run.source.damage
    return Outcome(
        None, made, damage and _naming(job, damage), [each for each in warnings.said if each != damage]
    )


def _naming(job: Job, reason: str) -> str:
    return reason if str(job.source) in reason else f"{job.source}: {reason}"


Outcomes = Generator[tuple[Job, Outcome], None, None]


def run_jobs(jobs: Sequence[Job], folder: Path, workers: int | None, scheduler: str | None) -> Outcomes:
    """Each job with its outcome, as they finish."""
    clear_abandoned(folder)
    if not jobs:
        return
    # Largest first, so that no core is left alone with a long file at the end.
    jobs = sorted(jobs, key=lambda job: -job.size)
    with scratch_in(folder.resolve()) as scratch:
        if scheduler:
            yield from _on_cluster(jobs, scratch, scheduler)
        else:
            _compile_once(jobs[0])
            yield from _locally(jobs, scratch, pool_size(workers))


def pool_size(asked: int | None) -> int:
    """By default the cores that this process may use, which on a shared machine are fewer than it has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(asked or cores, MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else asked or cores


def _compile_once(job: Job) -> None:
    """So that workers find the kernels cached, and a bad model fails once rather than for every file."""
    from mien.pipeline.graph.algorithms import Algorithms

    Algorithms(job.options.load_config(), with_faces=not job.options.boxes, with_extras=True).compile()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _locally(jobs: Sequence[Job], scratch: Path, workers: int) -> Outcomes:
    context = multiprocessing.get_context("spawn")
    broken = []
    with ProcessPoolExecutor(min(workers, len(jobs)), context, _start_worker) as pool:
        try:
            futures = {pool.submit(process, job, scratch): job for job in jobs}
            for future in as_completed(futures):
                if isinstance(future.exception(), BrokenExecutor):
                    broken.append(futures[future])
                else:
                    yield futures[future], future.result()
        finally:
            for child in multiprocessing.active_children():
                child.kill()
    # A crash takes the whole pool, so halve what is left until the file that causes it is alone.
    if len(jobs) == 1 and broken:
        yield jobs[0], Outcome(f"{jobs[0].source}: its worker crashed")
    else:
        for half in filter(None, (broken[::2], broken[1::2])):
            yield from _locally(half, scratch, workers)


def _on_cluster(jobs: Sequence[Job], scratch: Path, address: str) -> Outcomes:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask: install mien with its extra, as pip install ".[cluster]"'
        ) from None
    for name in ("distributed", "distributed.client"):  # mien reports each failure itself
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}; start one with `dask scheduler`") from None
    with client:
        try:
            if not client.scheduler_info()["workers"]:
                log.info("waiting for a worker to join %s", address)
            futures = {client.submit(process, job, scratch, pure=False): job for job in jobs}
            for future in distributed.as_completed(futures, loop=client.loop):
                job = futures.pop(future)
                try:
                    outcome = future.result()
                except Exception as error:
                    if client.status != "running" or future.cancelled():
                        raise
                    # It killed every worker that tried it.
                    outcome = Outcome(f"{job.source}: {type(error).__name__} on the cluster")
                future.release()  # or Dask would do it again, should the worker that holds its result die
                yield job, outcome
        except (Exception, asyncio.CancelledError):  # which one depends on when the scheduler died
            raise InputError(
                f"lost the Dask scheduler at {address}; run the batch again to finish what is left"
            ) from None
