"""Per-file work on threads, in order."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_IN_FLIGHT = 256


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, threads: int | None = None, batch: int = 1
) -> Iterator[Result]:
    """Like `map`. Few tasks are queued at once, so memory stays flat; each takes `batch` items."""

    def run_batch(start: int) -> list[Result]:
        return [function(item) for item in items[start : start + batch]]

    starts = range(0, len(items), batch)
    pool = ThreadPoolExecutor(threads or min(8, os.cpu_count() or 1))
    try:
        for first in range(0, len(starts), _TASKS_IN_FLIGHT):
            for results in pool.map(run_batch, starts[first : first + _TASKS_IN_FLIGHT]):
                yield from results
    finally:
        pool.shutdown(cancel_futures=True)
