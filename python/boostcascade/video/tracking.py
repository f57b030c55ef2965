"""Following objects from frame to frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from boostcascade.detections import Detections

DEFAULT_GAP = 0.5

# A box joins a track if its move, in box sizes, and the logarithm of its growth add up to less.
_REACH = 1.2
# Seconds over which a resting box is averaged. One that strays by 1/_URGENCY of its size is not at all.
_MEMORY, _URGENCY = 0.1, 2.0
# A track is carried through a gap only after this many sightings, so that a false alarm does not linger.
_SIGHTINGS_TO_BRIDGE = 3
# A longer pause between frames counts as this, so that a time-lapse or a screen recording keeps its ids.
_LONGEST_STEP, _SHORTEST_STEP = 0.25, 0.001


@dataclass(slots=True)
class _Track:
    number: int
    found: Detections
    """The last sighting."""
    box: NDArray[np.float64]
    """The centre and the size at that time, smoothed."""
    seen: float
    sightings: int = 1
    velocity: NDArray[np.float64] = field(default_factory=lambda: np.zeros(4))

    def expected(self, clock: float) -> NDArray[np.float64]:
        return self.box + self.velocity * (clock - self.seen)

    def correct(self, found: Detections, box: NDArray[np.float64], clock: float) -> None:
        """An alpha-beta filter that trusts a sighting the more, the further it is from what was expected."""
        seconds, expected = clock - self.seen, self.expected(clock)
        error = box - expected
        surprise = math.hypot(*error[:2]) / max(box[2], box[3], 1)
        gain = min(1.0, 1 - math.exp(-seconds / _MEMORY) + _URGENCY * surprise)
        self.velocity[:2] += gain**2 / (2 - gain) * error[:2] / max(seconds, _MEMORY / 4)
        self.found, self.box, self.seen = found, expected + gain * error, clock
        self.sightings += 1


class Tracker:
    """Gives each object an id, smooths its box, and carries it on for up to `gap` seconds when it is missed.

    It goes by place and size alone, and never by looks.
    """

    def __init__(self, gap: float = DEFAULT_GAP, *, smooth: bool = True) -> None:
        if not 0 <= gap < math.inf:
            raise ValueError(f"gap must be 0 seconds or more, not {gap}")
        self._gap, self._smooth = gap, smooth
        self._tracks: list[_Track] = []
        self._last: Detections | None = None
        self._count, self._time, self._clock, self._searched = 0, -math.inf, 0.0, 0.0

    def update(self, found: Detections | None, time: float) -> Detections:
        """The objects at `time` seconds, with `ids` and `bridged`. None is a frame that was not searched."""
        if not math.isfinite(time):
            raise ValueError(f"time must be a number of seconds, not {time}")
        self._clock += min(max(time - self._time, _SHORTEST_STEP), _LONGEST_STEP)
        self._time = time
        if found is not None:
            self._follow(found)
            self._last, self._searched = found, self._clock
        if self._last is None:
            raise ValueError("the first frame must have been searched")
        return self._report(self._last)

    def _follow(self, found: Detections) -> None:
        boxes = _centred(found.xywh)
        matches = self._matches(boxes)
        for row, box in enumerate(boxes):
            if row in matches:
                matches[row].correct(found[row], box, self._clock)
            else:
                self._count += 1
                self._tracks.append(_Track(self._count, found[row], box, self._clock))
        self._tracks = [track for track in self._tracks if self._clock - track.seen <= self._gap]

    def _matches(self, boxes: NDArray[np.float64]) -> dict[int, _Track]:
        """The track for each row that has one. The nearest pairs are taken first."""
        if not self._tracks or not len(boxes):
            return {}
        # An object may have gone on as it was going, or have stopped.
        places = np.array([[track.expected(self._clock), track.box] for track in self._tracks])[:, :, None]
        sizes, new_sizes = (np.maximum(some[..., 2:].max(axis=-1), 1) for some in (places, boxes))
        moves = np.linalg.norm(places[..., :2] - boxes[:, :2], axis=-1) / np.sqrt(sizes * new_sizes)
        costs = moves + np.abs(np.log(sizes / new_sizes))
        near = np.argwhere(costs.min(axis=1) < _REACH)
        # A track that was just seen goes before one that has been lost for a while.
        lost = np.array([self._searched - track.seen for track in self._tracks])
        ranks = (costs[:, 0] + lost[:, None])[near[:, 0], near[:, 1]]
        matches: dict[int, _Track] = {}
        taken = set()
        for index, row in near[np.argsort(ranks, kind="stable")].tolist():
            if row not in matches and index not in taken:
                matches[row] = self._tracks[index]
                taken.add(index)
        return matches

    def _report(self, last: Detections) -> Detections:
        tracks = [
            track
            for track in self._tracks
            if track.seen == self._searched or track.sightings >= _SIGHTINGS_TO_BRIDGE
        ]
        tracks.sort(key=lambda track: -track.found.scores[0])
        found = Detections.join([last[:0], *(track.found for track in tracks)])
        bridged = np.array([track.seen != self._clock for track in tracks], bool)
        boxes = np.array([track.expected(self._clock) for track in tracks]).reshape(-1, 4)
        start, end = (boxes[:, :2] + side * boxes[:, 2:] for side in (-0.5, 0.5))
        if last.image_size is not None:
            start, end = np.clip(start, 0, last.image_size), np.clip(end, 0, last.image_size)
        xywh = np.hstack([start, end - start]).astype(np.float32)
        if not self._smooth:
            xywh[~bridged] = found.xywh[~bridged]
        if found.landmarks is not None:
            found.landmarks[bridged] += (boxes - _centred(found.xywh))[bridged, None, :2]
        ids = np.array([track.number for track in tracks], np.int64)
        tracked = replace(found, xywh=xywh, ids=ids, bridged=bridged)
        return tracked[xywh[:, 2:].min(axis=1) > 0]


def _centred(xywh: NDArray[np.float32]) -> NDArray[np.float64]:
    boxes = xywh.astype(np.float64)
    boxes[:, :2] += boxes[:, 2:] / 2
    return boxes
