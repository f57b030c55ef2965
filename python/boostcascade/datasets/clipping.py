"""Make boxes usable for training: inside the image, and not empty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets.annotations import Box

MIN_VISIBLE_SHARE = 0.5
MIN_SIDE = 1.0
# Rounding, as in YOLO's fractions, pushes a box this far past the edge; that is not worth a report.
ROUNDING_PIXELS = 0.51

_NO_BOXES = np.zeros((0, 4), np.float32)


@dataclass
class BoxClipper:
    """Clips the boxes of one photo after another, and keeps the account."""

    problems: list[str] = field(default_factory=list)
    clipped: int = 0
    skipped: int = 0

    def clip(
        self, boxes: Sequence[Box], size: tuple[int, int]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float64] | None]:
        """Give the objects, the ignored regions, and every box as drawn."""
        if not boxes:
            return _NO_BOXES, _NO_BOXES, None
        width, height = size
        objects, ignored = [], []
        seen = set()
        for box in boxes:
            x, y, w, h = box.xywh
            left, top = max(x, 0.0), max(y, 0.0)
            inside_w = w if x >= 0 and x + w <= width else min(x + w, width) - left
            inside_h = h if y >= 0 and y + h <= height else min(y + h, height) - top
            inside = (left, top, inside_w, inside_h)
            if min(w, h) < MIN_SIDE:
                self._skip(box, "is less than a pixel wide or high; box skipped")
            elif min(inside_w, inside_h) <= 0:
                self._skip(box, f"lies outside the {width}x{height} image; box skipped")
            elif box.ignored:
                ignored.append(inside)
            elif box.xywh in seen:
                self._skip(box, "is listed twice; the repeat is skipped")
            elif inside_w * inside_h < MIN_VISIBLE_SHARE * w * h:
                self._skip(box, f"lies mostly outside the {width}x{height} image; ignored in training")
                ignored.append(inside)
            else:
                if max(w - inside_w, h - inside_h) > ROUNDING_PIXELS:
                    self.clipped += 1
                    self._report(box, f"sticks out of the {width}x{height} image; clipped")
                seen.add(box.xywh)
                objects.append(inside)
        return (
            np.array(objects, np.float32) if objects else _NO_BOXES,
            np.array(ignored, np.float32) if ignored else _NO_BOXES,
            np.array([(*box.xywh, box.ignored) for box in boxes], np.float64),
        )

    def _skip(self, box: Box, what: str) -> None:
        self.skipped += 1
        self._report(box, what)

    def _report(self, box: Box, what: str) -> None:
        x, y, w, h = box.xywh
        self.problems.append(f"{box.where}: the {w:g}x{h:g} box at ({x:g}, {y:g}) {what}")
