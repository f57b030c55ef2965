"""Covers for moving pictures: tracks are joined across gaps and extended both ways, so no face flashes."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from boostcascade.detections import Detections
from boostcascade.redaction.covering import Covers, covers_of
from boostcascade.video.tracking import Tracker

# Times are in milliseconds, so that a whole number of frames adds up exactly.
_GAP = 1000
# How far a track reaches before its first sighting and after its last, and how far a doubtful one does.
_REACH, _DOUBTFUL_REACH = 500, 100
_SIGHTINGS_TO_BE_SURE = 3
# A longer pause between frames counts as this, so that any track reaches the frames next to it.
_LONGEST_STEP = _DOUBTFUL_REACH
# An extended cover grows by this share of its size on each side in a second, as its place gets less sure.
_GROWTH = 0.3
_SIGHTINGS_FOR_SPEED = 5


@dataclass(slots=True)
class _Track:
    clocks: list[int] = field(default_factory=list)
    covers: list[NDArray[np.float64]] = field(default_factory=list)
    is_sure: bool = False

    def cover_at(self, clock: int) -> NDArray[np.float64] | None:
        after = bisect_left(self.clocks, clock)
        if after < len(self.clocks) and self.clocks[after] == clock:
            return self.covers[after]
        if 0 < after < len(self.clocks):
            return _bounds(self.covers[after - 1], self.covers[after])
        inward = min(_SIGHTINGS_FOR_SPEED, len(self.clocks)) - 1
        end, inner = (0, inward) if after == 0 else (-1, -1 - inward)
        elapsed, cover = clock - self.clocks[end], self.covers[end]
        if abs(elapsed) > (_REACH if self.is_sure else _DOUBTFUL_REACH):
            return None
        # It may have stayed, or have gone on as it was going.
        move = (cover - self.covers[inner]).reshape(2, 2).mean(axis=0)
        moved = cover + np.tile(move, 2) * elapsed / ((self.clocks[end] - self.clocks[inner]) or 1)
        growth = (cover[2:] - cover[:2]) * _GROWTH * abs(elapsed) / 1000
        return np.asarray(_bounds(cover, moved) + np.concatenate([-growth, growth]))

    def forget_before(self, clock: int) -> None:
        stale = max(0, bisect_left(self.clocks, clock) - _SIGHTINGS_FOR_SPEED)
        del self.clocks[:stale], self.covers[:stale]


class Timeline:
    """A sighting that scores `sure_score` or more gives its track the full reach at once."""

    def __init__(self, margin: float, sure_score: float) -> None:
        self._margin, self._sure_score = margin, sure_score
        self._tracks: dict[int, _Track] = {}
        self.track_count = 0

    def covers(self, frames: Iterable[tuple[float, Detections]]) -> Iterator[Covers]:
        """The covers of each frame, given its time in seconds and what was found. It reads a second ahead."""
        tracker = Tracker(_GAP / 1000, smooth=False)
        waiting: deque[int] = deque()
        clock, last_time = 0, 0.0
        for time, found in frames:
            clock += min(max(round(1000 * (time - last_time)), 1), _LONGEST_STEP)
            last_time = time
            self._add(tracker.update(found, clock / 1000), clock)
            waiting.append(clock)
            while clock - waiting[0] > _GAP + _LONGEST_STEP:
                yield self._covers_at(waiting.popleft())
        yield from map(self._covers_at, waiting)

    def _add(self, tracked: Detections, clock: int) -> None:
        assert tracked.ids is not None and tracked.bridged is not None
        rows = zip(tracked.ids.tolist(), tracked.scores, covers_of(tracked, self._margin), strict=True)
        for number, score, cover in compress(rows, ~tracked.bridged):
            track = self._tracks.setdefault(number, _Track())
            track.clocks.append(clock)
            track.covers.append(cover)
            track.is_sure |= bool(score >= self._sure_score) or len(track.clocks) >= _SIGHTINGS_TO_BE_SURE
            self.track_count = max(self.track_count, number)

    def _covers_at(self, clock: int) -> Covers:
        self._tracks = {
            key: track for key, track in self._tracks.items() if track.clocks[-1] >= clock - _REACH
        }
        for track in self._tracks.values():
            track.forget_before(clock)
        covers = (track.cover_at(clock) for track in self._tracks.values())
        return np.array([cover for cover in covers if cover is not None]).reshape(-1, 4)


def _bounds(one: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.concatenate([np.minimum(one[:2], other[:2]), np.maximum(one[2:], other[2:])])
