"""Doing a batch's jobs: the same function in local processes or on Dask workers."""

import logging
import multiprocessing
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien.pipeline.batch.planning import Job
from mien.pipeline.run import Run
from mien.stages.errors import InputError

CONNECT_TIMEOUT_S = 10


@dataclass
class Outcome:
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


def process(job: Job, scratch: Path) -> Outcome:
    """Write in a hidden folder, and rename when whole. Each try has its own, since Dask may repeat a job."""
    folder = scratch / secrets.token_hex(8)
    partial = [folder / each.name for each in job.outputs]
    try:
        folder.mkdir()
        with closing(Run(job.source, replace(job.options, out=partial))) as run:
            for _ in run:
                pass
        for whole, output in zip(partial, job.outputs, strict=True):
            output.parent.mkdir(parents=True, exist_ok=True)
            whole.replace(output)
    except Exception as error:
        reason = str(error) if isinstance(error, InputError) else repr(error)
        return Outcome(reason if str(job.source) in reason else f"{job.source}: {reason}")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Outcome(warnings=[f"{job.source} was cut short"] if run.source.state == "cut_short" else [])


Outcomes = Generator[tuple[Job, Outcome], None, None]


def run_jobs(jobs: Sequence[Job], folder: Path, workers: int | None, scheduler: str | None) -> Outcomes:
    """Each job with its outcome, as they finish."""
    if not jobs:
        return
    # Largest first, so that no core is left alone with a long file at the end.
    jobs = sorted(jobs, key=lambda job: -job.source.stat().st_size)
    with _scratch_in(folder.resolve()) as scratch:
        if scheduler:
            yield from _on_cluster(jobs, scratch, scheduler)
        else:
            _compile_once(jobs[0])
            yield from _locally(jobs, scratch, workers or cpu_count())


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    scratch = folder / f".partial-{secrets.token_hex(4)}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def cpu_count() -> int:
    """The cores that this process may use, which on a shared machine are fewer than it has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _compile_once(job: Job) -> None:
    """So that workers find the kernels cached, and a bad model fails once rather than for every file."""
    from mien.pipeline.graph.algorithms import Algorithms

    Algorithms(job.options.load_config(), with_faces=not job.options.boxes).compile()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("mien").setLevel(logging.ERROR)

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
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}; start one with `dask scheduler`") from None
    with client:
        if not client.scheduler_info()["workers"]:
            logging.getLogger("mien").info("waiting for a worker to join %s", address)
        futures = {client.submit(process, job, scratch, pure=False): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            job = futures.pop(future)
            try:
                outcome = future.result()
            except Exception as error:  # it killed every worker that tried it, or the cluster has gone
                outcome = Outcome(f"{job.source}: {type(error).__name__} on the cluster")
            future.release()  # or Dask would do it again, should the worker that holds its result die
            yield job, outcome
