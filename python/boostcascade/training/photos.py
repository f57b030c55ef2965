"""A run's photos: which are held out, and their prepared pixels on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import Photo
from boostcascade.parallel import map_on

_CACHE_BYTES = 1 << 30

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


def seed_for(seed: int, *path: int) -> int:
    """One independent seed for each use of a run's seed."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0])


def shuffled(photos: Sequence[Photo], seed: int) -> list[Photo]:
    return [photos[index] for index in np.random.RandomState(seed % 2**32).permutation(len(photos))]


def split(photos: Sequence[Photo], share: float, seed: int) -> tuple[list[Photo], list[Photo]]:
    """Hold out whole groups: `share` of those with objects, and of the others. Both lists are shuffled."""
    groups: dict[str, list[Photo]] = defaultdict(list)
    for photo in shuffled(photos, seed):
        groups[photo.group].append(photo)
    held_groups: set[str] = set()
    for wanted in (True, False):
        names = [name for name, group in groups.items() if any(len(p.boxes) for p in group) == wanted]
        # Sorted first, or large groups would come first and be held out more often.
        order = np.random.RandomState(seed % 2**32).permutation(len(names))
        count = min(max(round(share * len(names)), 1), len(names) - 1)
        held_groups.update(np.array(sorted(names), dtype=object)[order[: max(count, 0)]])
    order_of_use = shuffled(photos, seed + 1)
    return (
        [photo for photo in order_of_use if photo.group not in held_groups],
        [photo for photo in order_of_use if photo.group in held_groups],
    )


class Pixels:
    """Decodes photos as a model sees them, on threads, and keeps those that fit a fixed budget."""

    cluster: Executor | None = None
    """Where to mine, if not on these threads."""

    def __init__(self, model: _native.Model, executor: Executor, workers: int) -> None:
        self._model = model
        self._executor = executor
        self._ahead = 2 * workers
        self._kept: dict[Photo, NDArray[np.uint8]] = {}
        self._room = _CACHE_BYTES

    def of(self, photo: Photo) -> NDArray[np.uint8]:
        pixels = self._kept.get(photo)
        if pixels is None:
            pixels = self._prepared(photo)
            # Photos are visited in a cycle, where evicting the oldest would evict the next one needed.
            if not photo.is_crop and pixels.nbytes <= self._room:
                self._room -= pixels.nbytes
                self._kept[photo] = pixels
        return pixels

    def _prepared(self, photo: Photo) -> NDArray[np.uint8]:
        return self._model.prepare(photo.load())

    def map(self, work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        """Results in the jobs' order, computed only a few ahead, so that the caller may stop early."""
        return map_on(self._executor, work, jobs, self._ahead)


def in_runs(photos: Iterable[tuple[int, Photo]], pixels: int = 150_000) -> Iterator[list[tuple[int, Photo]]]:
    """Join small photos into runs that are worth a thread's while."""
    run, area = [], 0
    for numbered in photos:
        run.append(numbered)
        area += numbered[1].size[0] * numbered[1].size[1] + 2000
        if area >= pixels:
            yield run
            run, area = [], 0
    if run:
        yield run
