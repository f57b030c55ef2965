"""Finding what to cover. A miss is a leak and a false alarm a blemish, so it looks harder than `detect`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade.detections import Detections
from boostcascade.detector import Detector, reusable

THRESHOLD = 0.1
SIZE_SHARE = 2 / 3
"""The least width looked for, as a share of the model's own."""
NEAR_UPRIGHT = (0.0, -35.0, 35.0)
# The rest of the circle is rarely needed, so it is searched more cheaply and more strictly.
_FAR_FROM_UPRIGHT = (-90.0, 90.0, -135.0, 135.0, 180.0)
_FAR_SIZE_SHARE = 1.5
_NEARLY_ALL = 0.8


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
        near: dict[str, Any] = {
            "min_size": detector.min_size * SIZE_SHARE if min_size is None else min_size,
            "max_size": max_size,
            "threshold": min(THRESHOLD, detector.threshold) if threshold is None else threshold,
            "angles": NEAR_UPRIGHT if angles is None else angles,
            "region": region,
        }
        self._passes = [reusable(near)]
        if angles is None:
            size = (
                min(detector.min_size * _FAR_SIZE_SHARE, max_size or np.inf) if min_size is None else min_size
            )
            self._passes.append(
                near | {"min_size": size, "threshold": threshold, "angles": _FAR_FROM_UPRIGHT}
            )
        self(np.zeros((0, 0), np.uint8))  # A bad option is refused now.

    def __call__(self, pixels: NDArray[np.uint8], threads: int | None = None) -> Detections:
        found, *further = (self._detector.detect(pixels, threads=threads, **one) for one in self._passes)
        return Detections.join([found, *(more[~_is_within(more, found)] for more in further)])


def _is_within(boxes: Detections, others: Detections) -> NDArray[np.bool_]:
    """Whether each box lies nearly all inside one of the others, as the same face at another roll does."""
    inner, outer = boxes.xyxy[:, None], others.xyxy
    sides = np.minimum(inner[..., 2:], outer[:, 2:]) - np.maximum(inner[..., :2], outer[:, :2])
    shared = sides.clip(0).prod(axis=2).max(axis=1, initial=0)
    return np.asarray(shared >= _NEARLY_ALL * boxes.xywh[:, 2:].prod(axis=1))
