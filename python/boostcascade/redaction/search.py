"""Finding what to cover. A miss is a leak and a false alarm a blemish, so it looks harder than `detect`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcascade.detections import Detections
from boostcascade.detector import Detector, reusable

THRESHOLD = 0.03
_NEARLY_ALL = 0.8
_BOXES_AT_ONCE = 256
# A large false alarm spoils much of a picture, and a large face seldom scores low.
_LARGE_SIZE_SHARE, _LARGE_THRESHOLD = 8 / 3, 0.06


class _Pass(NamedTuple):
    angles: tuple[float, ...]
    size_share: float
    """The least width looked for, as a share of the model's own."""
    is_lenient: bool


# The rarer a roll, the more cheaply and strictly it is searched.
_PASSES = (
    _Pass((0,), 2 / 3, is_lenient=True),
    _Pass((-45, 45), 1, is_lenient=True),
    _Pass((-90, 90, -135, 135, 180), 1.5, is_lenient=False),
)


class Search:
    """The options are those of `Detector.detect`; only their defaults differ."""

    def __init__(
        self,
        detector: Detector,
        min_size: float | None,
        max_size: float | None,
        threshold: float | None,
        angles: Iterable[float] | float | None,
        region: Iterable[float] | None,
    ) -> None:
        self._detector = detector
        self._least_if_large = min(_LARGE_THRESHOLD, detector.threshold) if threshold is None else 0
        self._passes: list[dict[str, Any]] = []
        for rolls, size_share, is_lenient in _PASSES if angles is None else _PASSES[:1]:
            size = min(detector.min_size * size_share, max_size or np.inf)
            score = min(THRESHOLD, detector.threshold) if is_lenient else detector.threshold
            options = {
                "min_size": size if min_size is None else min_size,
                "max_size": max_size,
                "threshold": score if threshold is None else threshold,
                "angles": rolls if angles is None else angles,
                "region": region,
            }
            self._passes.append(reusable(options))
        self(np.zeros((0, 0), np.uint8))  # A bad option is refused now.

    def __call__(self, pixels: NDArray[np.uint8], threads: int | None = None) -> Detections:
        large = self._detector.min_size * _LARGE_SIZE_SHARE
        passes = (self._detector.detect(pixels, threads=threads, **one) for one in self._passes)
        found, *further = (
            one[(one.xywh[:, 2] < large) | (one.scores >= self._least_if_large)] for one in passes
        )
        for more in further:
            found = Detections.join([found, more[~_is_within(more, found)]])
        return found


def _is_within(boxes: Detections, others: Detections) -> NDArray[np.bool_]:
    """Whether each box lies nearly all inside one of the others, as the same face at another roll does."""
    corners, all_outer, shared = boxes.xyxy, others.xyxy, np.zeros(len(boxes), np.float32)
    # Neighbours from left to right, as a table of all pairs in a crowd would fill memory.
    for rows in np.array_split(corners[:, 0].argsort(), 1 + len(boxes) // _BOXES_AT_ONCE):
        inner = corners[rows, None]
        left, right = inner[..., 0].min(initial=np.inf), inner[..., 2].max(initial=0)
        outer = all_outer[(all_outer[:, 0] < right) & (all_outer[:, 2] > left)]
        sides = np.minimum(inner[..., 2:], outer[:, 2:]) - np.maximum(inner[..., :2], outer[:, :2])
        shared[rows] = sides.clip(0).prod(axis=2).max(axis=1, initial=0)
    return np.asarray(shared >= _NEARLY_ALL * boxes.xywh[:, 2:].prod(axis=1))
