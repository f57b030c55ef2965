"""Pools of objects to draw jittered positives from."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import Photo
from boostcascade.training.options import Options
from boostcascade.training.photos import Pixels, in_runs

# An object is kept at up to twelve times its window's area, so a pool stays under 750 MB.
_WINDOW_PIXELS_PER_POOL = 60_000_000
_ENOUGH_IN_A_HURRY = 500


def pool_of(
    photos: Sequence[Photo],
    model: _native.Model,
    options: Options,
    pixels: Pixels,
    wear: float,
    deadline: float,
) -> _native.Objects:
    """Cut objects out of shuffled photos, until there are more than training can use or wait for."""
    pool = _native.Objects(model, options.rotation, options.stretch, options.mirror, wear)
    room = _WINDOW_PIXELS_PER_POOL // (model.window[0] * model.window[1])

    enough_time = time.monotonic() + (deadline - time.monotonic()) / 4

    def decode(run: list[tuple[int, Photo]]) -> list[tuple[Photo, NDArray[np.uint8]]]:
        return [(photo, pixels.of(photo)) for _, photo in run]

    for decoded in pixels.map(decode, in_runs(enumerate(photo for photo in photos if len(photo.boxes)))):
        for photo, grey in decoded:
            taken = slice(room - len(pool))
            landmarks = [] if photo.landmarks is None else photo.landmarks[taken].tolist()
            # Clipping a box at the photo's edge would misplace its object.
            pool.add(grey, (photo.boxes if photo.unclipped is None else photo.unclipped)[taken], landmarks)
        if len(pool) >= room or (len(pool) >= _ENOUGH_IN_A_HURRY and time.monotonic() > enough_time):
            break
    return pool
