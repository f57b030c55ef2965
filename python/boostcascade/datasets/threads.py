"""Per-file work on threads, in order."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from boostcascade._native import check_cancelled
from boostcascade.parallel import map_in_order, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_IN_FLIGHT = 256


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, threads: int | None = None, batch: int = 1
) -> Iterator[Result]:
    """Like `map`. Few tasks are queued at once, so memory stays flat; each takes `batch` items."""

    def run(item: Item) -> Result:
        check_cancelled()
        return function(item)

    def run_batch(start: int) -> list[Result]:
        return [run(item) for item in items[start : start + batch]]

    starts = range(0, len(items), batch)
    for results in map_in_order(run_batch, starts, threads or min(8, thread_count(None)), _TASKS_IN_FLIGHT):
        yield from results
