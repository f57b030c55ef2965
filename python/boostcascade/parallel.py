"""Work on an executor, with results in order and only a few jobs in flight."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from boostcascade import _native

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Job = TypeVar("Job")
Result = TypeVar("Result")

TASKS_ON_A_CLUSTER = 64
"""How many tasks are kept in flight on a caller's executor, which cannot be asked for its size."""
# Batches stay small and many, so that results still stream and the threads end together.
_LARGEST_BATCH, _BATCHES_PER_THREAD = 8, 48


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the number of cores that this process may use."""
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return threads or cores or 1


def share_threads(threads: int | None, jobs: int) -> tuple[int, int]:
    """How many jobs to run at once, and how many threads each may use."""
    total = thread_count(threads)
    at_once = max(1, min(total, jobs))
    return at_once, total // at_once


@contextmanager
def thread_pool(threads: int) -> Iterator[Executor]:
    """Threads whose unfinished work is cancelled at the end of the block, so that Ctrl-C need not wait."""
    from concurrent.futures import ThreadPoolExecutor

    cancellation = _native.Cancellation()
    pool = ThreadPoolExecutor(threads, initializer=cancellation.bind_thread)
    try:
        yield pool
    finally:
        cancellation.cancel()
        pool.shutdown(cancel_futures=True)


def map_on(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int
) -> Generator[Result, None, None]:
    """Like `map`. Jobs are drawn only `ahead` of the caller, so they may be endless and it may stop early."""
    running: deque[Future[Result]] = deque()
    remaining, failure = iter(jobs), None
    try:
        while True:
            try:
                job = next(remaining)
            except StopIteration:
                break
            except Exception as error:  # The jobs before it still have their results.
                failure = error
                break
            running.append(executor.submit(work, job))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
        if failure is not None:
            raise failure
    finally:
        for future in running:
            future.cancel()


def map_in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, ahead: int | None = None
) -> Generator[Result, None, None]:
    """`map_on` threads of its own. With one thread, the caller's does the work and nothing is drawn ahead."""
    if threads == 1:
        yield from map(work, jobs)
        return
    with thread_pool(threads) as pool:
        yield from map_on(pool, work, jobs, ahead or 4 * threads)


def map_in_batches(work: Callable[[int], Result], jobs: range, threads: int) -> Generator[Result, None, None]:
    """`map_in_order` for short jobs. The caller wakes, and takes a worker's core, only once a batch."""
    size = max(1, min(_LARGEST_BATCH, len(jobs) // (threads * _BATCHES_PER_THREAD)))
    batches = (jobs[start : start + size] for start in range(0, len(jobs), size))
    with closing(map_in_order(lambda batch: list(map(work, batch)), batches, threads)) as done:
        for results in done:
            yield from results
