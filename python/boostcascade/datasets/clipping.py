"""Make boxes usable for training: inside the image, and not empty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets.annotations import Box
from boostcascade.datasets.photo import Photo

MIN_VISIBLE_SHARE = 0.5
MIN_SIDE = 1.0
# Rounding, as in YOLO's fractions, pushes a box this far past the edge; that is not worth a report.
ROUNDING_PIXELS = 0.51

NO_BOXES = np.zeros((0, 4), np.float32)


@dataclass
class BoxClipper:
    """Clips the boxes of one photo after another, and keeps the account."""

    problems: list[str] = field(default_factory=list)
    clipped: int = 0
    skipped: int = 0

    def annotated(self, photo: Photo, boxes: Sequence[Box]) -> Photo:
        """The photo with these boxes sorted into objects and ignored regions, and kept as drawn too."""
        if not boxes:
            return photo
        width, height = photo.size
        objects, ignored, whole = [], [], []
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
                whole.append(box)
        return replace(
            photo,
            boxes=np.array(objects, np.float32) if objects else NO_BOXES,
            ignore=np.array(ignored, np.float32) if ignored else NO_BOXES,
            drawn=np.array([(*box.xywh, box.ignored) for box in boxes], np.float64),
            unclipped=None if objects == [box.xywh for box in whole] else _corners_and_sizes(whole),
            landmarks=_landmarks(whole),
        )

    def _skip(self, box: Box, what: str) -> None:
        self.skipped += 1
        self._report(box, what)

    def _report(self, box: Box, what: str) -> None:
        x, y, w, h = box.xywh
        self.problems.append(f"{box.where}: the {w:g}x{h:g} box at ({x:g}, {y:g}) {what}")


def _corners_and_sizes(boxes: Sequence[Box]) -> NDArray[np.float32]:
    return np.array([box.xywh for box in boxes], np.float32)


def _landmarks(boxes: Sequence[Box]) -> NDArray[np.float32] | None:
    if not boxes or not all(box.landmarks for box in boxes):
        return None
    shares = np.array([box.landmarks for box in boxes], np.float32).reshape(-1, 5, 2)
    xywh = _corners_and_sizes(boxes)[:, None]
    return xywh[..., :2] + shares * xywh[..., 2:]
