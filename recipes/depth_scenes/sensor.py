"""What a depth camera makes of a perfect z-buffer."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from depth_scenes.geometry import HEIGHT, WIDTH, Floats, floats

_BASELINE = 0.075
_FAR = np.float32(60)


@cache
def _texture(grain: int) -> Floats:
    coarse = np.random.default_rng(grain).standard_normal((1024 // grain,) * 2, np.float32)
    smooth = np.asarray(Image.fromarray(coarse).resize((1024, 1024), Image.Resampling.BILINEAR))
    return floats(smooth / smooth.std())


def noise(grain: int, random: Generator) -> Floats:
    """A frame of unit noise whose blobs are about `grain` pixels wide."""
    top, left = random.integers(1024 - max(WIDTH, HEIGHT), size=2)
    return _texture(grain)[top : top + HEIGHT, left : left + WIDTH]


def as_millimetres(buffer: Floats) -> NDArray[np.uint16]:
    return np.where(buffer < _FAR, buffer * 1000 + 0.5, 0).astype(np.uint16)


def sensed(buffer: Floats, focal_px: float, random: Generator) -> NDArray[np.uint16]:
    """Add ragged edges, shadows, holes, noise and the steps of a disparity, each by chance."""
    depths = np.minimum(buffer, _FAR)
    if random.random() < 0.7:
        shifts = [np.rint(noise(3, random) * random.uniform(0.2, 0.9)).astype(np.intp) for _ in range(2)]
        depths = depths.take(
            np.arange(depths.size).reshape(depths.shape) + shifts[0] + WIDTH * shifts[1], mode="clip"
        )
    holes = depths >= _FAR
    if random.random() < 0.7:
        way = random.choice([-1, 1])
        holes |= _shadows(depths[:, ::way], focal_px * _BASELINE * random.uniform(0.3, 1.1))[:, ::way]
    if random.random() < 0.7:
        holes |= _edges(depths, int(random.integers(1, 3))) & (noise(4, random) > random.uniform(-1.5, 1.2))
    if random.random() < 0.5:
        holes |= noise(int(random.choice([1, 4, 12])), random) > random.uniform(1.4, 2.6)
    if random.random() < 0.2:
        # Time-of-flight and stereo cameras blend the two sides of an edge.
        beside = np.roll(depths, 1, int(random.integers(2)))
        depths = np.where(beside < _FAR, (depths + beside) / 2, depths)
    error = 0.0003 * 7 ** random.random() * noise(int(random.choice([1, 3, 4])), random)
    disparities = 1 / depths + error
    if random.random() < 0.7:
        step = random.uniform(0.001, 0.0035)
        disparities = np.rint(disparities / step) * step
    return as_millimetres(floats(np.where(holes, np.inf, 1 / np.maximum(disparities, 0.01))))


def _shadows(depths: Floats, disparity_at_one_metre: float) -> NDArray[np.bool_]:
    """The pixels that something nearer hides from a projector beside the camera."""
    columns = np.arange(WIDTH, dtype=np.float32) + disparity_at_one_metre / depths
    return np.asarray(columns < np.maximum.accumulate(columns, axis=1) - 0.3)


def _edges(depths: Floats, width: int) -> NDArray[np.bool_]:
    edges = np.zeros(depths.shape, bool)
    for axis in (0, 1):
        steps = np.abs(np.roll(depths, width, axis) - depths) > 0.06 * width + 0.03 * depths
        edges |= steps | np.roll(steps, -width, axis)
    return edges
