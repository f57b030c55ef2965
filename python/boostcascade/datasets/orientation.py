"""Decide whether boxes were drawn before or after EXIF rotation, and bring them upright."""

from __future__ import annotations

from typing import Literal

import numpy as np

from boostcascade.datasets.annotations import AnnotatedImage, Box
from boostcascade.images import ImageHeader

Frame = Literal["upright", "stored"]

_SLACK_PIXELS = 2.0
_SLACK_SHARE = 0.01


def evident_frame(image: AnnotatedImage, header: ImageHeader) -> Frame | None:
    """The frame that this photo's annotation shows; None unless rotation changes the photo's shape."""
    if header.size == header.stored_size or image.in_fractions:
        return None
    if image.stated_size == header.size:
        return "upright"
    if image.stated_size == header.stored_size:
        return "stored"
    if image.stated_size is not None:
        upright, stored = (same_shape(image.stated_size, size) for size in (header.size, header.stored_size))
    else:
        upright, stored = (_centres_fit(image.boxes, size) for size in (header.size, header.stored_size))
    return None if upright == stored else "upright" if upright else "stored"


def same_shape(stated: tuple[float, float], size: tuple[int, int]) -> bool:
    """Whether one size is the other, resized."""
    expected_height = stated[1] * size[0] / stated[0]
    return abs(expected_height - size[1]) <= max(_SLACK_PIXELS, _SLACK_SHARE * size[1])


def turn_upright(box: Box, header: ImageHeader) -> Box:
    """Move a box from the stored pixels to the upright ones."""
    x, y, w, h = box.xywh
    across, down = np.reshape(box.landmarks, (-1, 2)).T
    width, height = header.size
    if header.orientation >= 5:
        x, y, w, h, across, down = y, x, h, w, down, across
    if header.orientation in (2, 3, 6, 7):
        x, across = width - x - w, 1 - across
    if header.orientation in (3, 4, 7, 8):
        y, down = height - y - h, 1 - down
    return box._replace(xywh=(x, y, w, h), landmarks=tuple(np.column_stack([across, down]).ravel()))


def _centres_fit(boxes: list[Box], size: tuple[int, int]) -> bool:
    return all(x + w / 2 <= size[0] and y + h / 2 <= size[1] for (x, y, w, h), *_ in boxes)
