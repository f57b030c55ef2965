"""Detection over any number of images, on threads or on a caller's executor."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boostcascade import parallel
from boostcascade.detections import Detections
from boostcascade.images import FILE_ERRORS, ImageInput, as_array, is_pillow_image

if TYPE_CHECKING:
    from concurrent.futures import Executor

# A task carries the model to its worker, which takes about as long as searching a photo.
_PATHS_PER_TASK = 16

_Job: TypeAlias = tuple[ImageInput, str] | Exception
"""An image with the order of its channels, or why it could not be taken."""


def detect_many(
    detect: Callable[..., Detections],
    images: Iterable[ImageInput],
    channels: str,
    threads: int | None,
    executor: Executor | None,
    ahead: int | None,
    return_errors: bool,
) -> Generator[Detections | Exception, None, None]:
    """The work of `Detector.detect_many`. Bad arguments are refused now, not at the first result."""
    if isinstance(images, str | os.PathLike) or is_pillow_image(images) or _is_one_array(images):
        raise TypeError("give an iterable of images, such as a list of paths; `detect` takes a single one")
    if ahead is not None and ahead < 1:
        raise ValueError(f"ahead must be at least 1, not {ahead}")
    detect(np.zeros((0, 0), np.uint8), channels=channels, threads=threads)
    jobs = (_job(image, channels) for image in images)
    if executor is None:
        count = len(images) if isinstance(images, Sized) else sys.maxsize
        at_once, each = parallel.share_threads(threads, count)
        tasks = parallel.map_in_order(partial(_run, detect, each), ([job] for job in jobs), at_once, ahead)
    else:
        work = partial(_run, detect, threads or 1)
        tasks = parallel.map_on(executor, work, _for_workers(jobs), ahead or parallel.TASKS_ON_A_CLUSTER)
    return _results(tasks, return_errors)


def _is_one_array(images: object) -> bool:
    return isinstance(images, np.ndarray) and (
        images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    )


def _job(image: ImageInput, channels: str) -> _Job:
    """Pixels are copied now: the iterable may refill its array, or close or seek its PIL image."""
    if isinstance(image, str | os.PathLike):
        return os.fspath(image), channels
    try:
        return as_array(image).copy(), channels if isinstance(image, np.ndarray) else "rgb"
    except (*FILE_ERRORS, TypeError) as error:
        return error


def _for_workers(jobs: Iterable[_Job]) -> Iterator[list[_Job]]:
    """Paths in batches, and absolute, as a worker has its own current folder. An array ends a batch."""
    batch: list[_Job] = []
    for job in jobs:
        if isinstance(job, tuple) and isinstance(job[0], str):
            batch.append((Path(job[0]).absolute(), job[1]))
            if len(batch) < _PATHS_PER_TASK:
                continue
        else:
            batch.append(job)
        yield batch
        batch = []
    if batch:
        yield batch


def _run(detect: Callable[..., Detections], threads: int, jobs: list[_Job]) -> list[Any]:
    def attempt(image: ImageInput, channels: str) -> Detections | Exception:
        try:
            return detect(image, channels=channels, threads=threads)
        except FILE_ERRORS as error:
            return error

    return [job if isinstance(job, Exception) else attempt(*job) for job in jobs]


def _results(
    tasks: Generator[list[Any], None, None], return_errors: bool
) -> Generator[Detections | Exception, None, None]:
    with closing(tasks):
        for results in tasks:
            for result in results:
                if isinstance(result, Exception) and not return_errors:
                    raise result
                yield result
