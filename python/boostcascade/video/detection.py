"""Searching a video's frames on all cores."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade import parallel
from boostcascade.detections import Detections
from boostcascade.detector import Detector, reusable
from boostcascade.video.pictures import Picture
from boostcascade.video.reading import Camera, Source, open_video
from boostcascade.video.tracking import DEFAULT_GAP, Tracker


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame and what is in it. It holds the frame's pixels, so keep only `found` of a long video."""

    index: int
    """Counted from 0."""
    time: float
    """Seconds from the start, by the frame's own time stamp."""
    found: Detections
    """In the pixels of `image`."""
    _picture: Picture = field(repr=False)

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The RGB pixels as a player shows them, converted only if asked for."""
        return self._picture.rgb()


def detect_video(
    detector: Detector,
    source: Source | int,
    *,
    track: bool = True,
    gap: float = DEFAULT_GAP,
    every: int = 1,
    threads: int | None = None,
    **options: Any,
) -> Generator[Frame, None, None]:
    """Each frame of a file, or of a camera given as a number or a `Camera`.

    Args:
        track: Smooth the boxes, give them `ids` and bridge gaps. Otherwise each frame stands alone.
        gap: The longest time, in seconds, for which an object that is missed keeps its box and its id.
        every: Search only each so-manyth frame. Tracks go on between them; untracked, they are left out.
        threads: The most threads to search with; by default one per core.
        options: As for `Detector.detect`: `min_size`, `max_size`, `threshold`, `angles` and `region`.
    """
    if every < 1:
        raise ValueError(f"every must be at least 1, not {every}")
    search_options: dict[str, Any] = {**reusable(options), "channels": "rgb"}
    find: Callable[..., Detections] = partial(detector.detect, **search_options)
    find(np.zeros((0, 0), np.uint8), threads=threads)
    tracker = Tracker(gap)
    opened = Camera(source) if isinstance(source, int) else source

    def frames() -> Generator[Frame, None, None]:
        with closing(search(opened, find, detector.uses_colour, threads, every)) as searched:
            for picture, found in searched:
                if (shown := tracker.update(found, picture.time) if track else found) is not None:
                    yield Frame(picture.index, picture.time, shown, picture)

    return frames()


def search(
    source: Source, find: Callable[..., Detections], in_colour: bool, threads: int | None, every: int = 1
) -> Generator[tuple[Picture, Detections | None], None, None]:
    """Each picture with what `find` gives for its pixels, or with None if it is not searched."""
    total = parallel.thread_count(threads)
    # A camera's frame gets all the threads, as working ahead would keep its result waiting for later frames.
    at_once, each = (1, total) if isinstance(source, Camera) else (total, 1)

    def look(picture: Picture) -> tuple[Picture, Detections | None]:
        if picture.index % every:
            return picture, None
        return picture, find(picture.rgb() if in_colour else picture.grey(), threads=each)

    with open_video(source, threads) as video:
        yield from parallel.map_in_order(look, video.pictures(), at_once)
