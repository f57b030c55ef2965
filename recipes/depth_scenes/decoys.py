"""Frames crowded with what a detector takes for heads: narrow things that stand on wider ones."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from depth_scenes import sensor
from depth_scenes.geometry import HEIGHT, WIDTH, Camera, Floats, Layer, floats

_KNOTS = 24


def fill_with_decoys(buffer: Floats, camera: Camera, random: Generator) -> None:
    """Add rows of them, which stand lower in the frame as they come nearer."""
    distance = random.uniform(1.2, 5.5)
    row = random.uniform(0.25, 0.6) * camera.focal_px / distance
    buffer += max(0.0, distance + random.uniform(-0.3, 1) - float(np.median(np.minimum(buffer, 10))))
    while row < HEIGHT + 20 and distance > 0.6:
        scale, column = camera.focal_px / distance, 0.0
        while (column := column + random.uniform(0.15, 0.7) * scale) < WIDTH:
            _pile(buffer, camera, (column, row + random.normal(0, 0.06) * scale, distance), random)
        row += random.uniform(0.45, 0.9) * scale
        distance -= random.uniform(0.1, 0.7)


def _pile(buffer: Floats, camera: Camera, foot: tuple[float, float, float], random: Generator) -> None:
    """One to three things of about a head's size, on or by something of about the shoulders'."""
    u, v, z = foot
    scale = camera.focal_px / z
    z += random.normal(0, 0.1)
    if random.random() < 0.85:
        size = random.uniform([0.1, 0.15], [0.35, 0.5])
        place = (u + random.normal(0, 0.07) * scale, v + 0.85 * size[1] * scale, z + random.normal(0, 0.07))
        _shape(place, size, scale, random).draw(buffer)
    for index in range(random.choice([1, 1, 2, 3])):
        size = random.uniform([0.03, 0.08], [0.13, 0.4])
        aside, back = random.normal(0, 0.08 * min(index, 1), 2)
        _shape((u + aside * scale, v, z + back), size, scale, random).draw(buffer)


def _shape(foot: tuple[float, float, float], size: np.ndarray, scale: float, random: Generator) -> Layer:
    """An upright thing with an outline, a cross-section and a crumpled surface, all by chance.

    `size` is half its width and its height in metres, and `scale` the pixels in a metre.
    """
    (u, v, z), (half_width, height) = foot, size * scale
    top, bottom = np.clip([v - height, v + 1], 0, HEIGHT).astype(int)
    left, right = np.clip([u - 2.5 * half_width, u + 2.5 * half_width], 0, WIDTH).astype(int)
    where = slice(top, bottom), slice(left, right)
    up = (v - np.arange(top, bottom)) / height

    def wandering(spread: float) -> np.ndarray:
        """A value for each row, which changes in steps or along slopes."""
        count = int(random.integers(2, 6))
        knots = np.interp(np.linspace(0, count - 1, _KNOTS), range(count), random.normal(0, spread, count))
        if random.random() < 0.4:
            knots = np.repeat(knots[:: _KNOTS // count], _KNOTS // count)
        return np.asarray(np.interp(up, np.linspace(0, 1, len(knots)), knots))[:, None]

    widths = half_width * np.exp(wandering(random.uniform(0, 0.45)))
    across = (np.arange(left, right) - u - half_width * wandering(random.uniform(0, 0.35))) / widths
    grain = int(np.clip(random.uniform(0.03, 0.12) * scale, 2, 32))
    ragged, crumpled = (sensor.noise(grain, random)[where] * random.random() ** 2 for _ in range(2))
    section = (
        1 - np.sqrt(np.maximum(1 - across**2, 0)),
        np.abs(across - random.uniform(-1, 1)),
        across * random.normal(0, 0.7),
    )[random.integers(3)]
    depths = z + section * widths / scale * random.uniform(-0.4, 1.2) + wandering(random.uniform(0, 0.05))
    is_inside = np.abs(across) + 0.35 * ragged < 1
    return Layer(where, floats(np.where(is_inside, depths + 0.04 * crumpled, np.inf)))
