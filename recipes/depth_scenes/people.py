"""People to put into scenes, each about the middle of their head: recorded ones, and mannequins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from boostcascade.datasets.heads_csv import DepthPhoto
from numpy.random import Generator
from numpy.typing import NDArray

from depth_scenes.geometry import Floats, Solid, floats, limb, rotation, solid

HEAD_DEPTH = 0.085
"""From a face to the middle of its head."""
_NECK = floats([0, 0.12, 0])[:, None]
_SPACING = 0.005


@dataclass(frozen=True)
class Figure:
    points: Floats = field(default_factory=lambda: np.empty((3, 0), np.float32))
    solids: Sequence[Solid] = ()

    def moved(self, linear: Floats, shift: Floats) -> Figure:
        return Figure(
            linear @ self.points + shift[:, None], [part.moved(linear, shift) for part in self.solids]
        )


def cloud(photo: DepthPhoto) -> Floats:
    """The readings of a frame with one head as `(3, n)` points, with its outline drawn out backwards.

    A camera sees only the front; the outline stands in for the sides when the person is turned.
    """
    assert photo.focal_px is not None
    depths = floats(photo.frame().millimetres() / 1000)
    u, v = photo.boxes[0, :2] + photo.boxes[0, 2:] / 2
    distance = float(photo.distances[0])
    repeats = max(1, round(distance / photo.focal_px / _SPACING))
    depths[np.abs(depths - distance) > 1] = 0
    inner = ~_grown(depths == 0)
    # Lone readings are a time-of-flight camera's noise.
    depths *= _grown(_grown(inner))
    rows, columns = np.nonzero(depths)
    z, on_outline = depths[rows, columns], ~inner[rows, columns]
    layers = []
    for right, down in (np.indices((repeats, repeats)).reshape(2, -1).T + 0.5) / repeats:
        x, y = (
            (at + part - mid) * z / photo.focal_px for at, part, mid in ((columns, right, u), (rows, down, v))
        )
        front = floats([x, y, z - distance - HEAD_DEPTH])
        backs = np.arange(0.004 + 0.012 * right, 0.07, 0.012)
        layers += [front, *(front[:, on_outline] + floats([[0], [0], [back]]) for back in backs)]
    return np.hstack(layers)


def _grown(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    padded = np.pad(mask, 1)
    return mask | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]


def recorded(body: Floats, close_head: Floats | None, random: Generator) -> Figure:
    """A recorded body with another build, its head tilted or exchanged, and perhaps more hair."""
    x, y, z = body
    is_head = (np.abs(x) < 0.125) & (y < 0.12) & (y > -0.17) & (z > -0.15)
    head, rest = body[:, is_head], body[:, ~is_head]
    if close_head is not None:
        x, y, z = close_head
        head = close_head[:, (np.hypot(x / 0.105, (y + 0.01) / 0.145) < 1) & (np.abs(z + 0.04) < 0.1)]
    nod = rotation(*random.normal(0, [12, 8, 6])) * floats(random.uniform(0.9, 1.14, 3))
    lowered = floats([0, random.uniform(-0.005, 0.035), random.uniform(-0.06, 0.015)])[:, None]
    build = floats([random.uniform(0.82, 1.2), 1, random.uniform(0.8, 1.3)])[:, None]
    points = np.hstack([nod @ (head - _NECK) + _NECK, rest * build - lowered])
    return Figure(floats(points), [limb([0, 0.05, 0.02], [0, 0.2, 0.04], 0.04), *_hair(random)])


def mannequin(random: Generator) -> Figure:
    """A figure of solids, which unlike a recording can be seen from any side."""
    width, height, depth = random.uniform([0.072, 0.1, 0.088], [0.09, 0.122, 0.105])
    look = rotation(*random.normal(0, [25, 12, 7]))
    head = [
        solid("ball", [0, -0.015, 0.005], [width, 0.85 * height, depth]),
        solid("ball", [0, 0.03, -0.02], [0.82 * width, 0.8 * height, 0.75 * depth]),
        solid("ball", [0, 0.02, -depth], [0.016, 0.026, 0.02]),
    ]
    span, chest, drop = random.uniform([0.17, 0.09, 0.17], [0.25, 0.14, 0.23])
    body = [
        limb([0, 0.04, 0.01], [0, drop, 0.04], random.uniform(0.048, 0.065)),
        solid("ball", [0, drop + 0.03, 0.04], [span, 0.09, 0.8 * chest]),
        solid("ball", [0, drop + 0.28, 0.03], [0.85 * span, 0.36, chest]),
    ]
    for side in (-1, 1):
        shoulder = floats([side * (span - 0.03), drop + 0.04, 0.04])
        elbow = shoulder + _towards(random.normal([0.3 * side, 1, -0.3], 0.45), 0.29)
        hand = elbow + _towards(random.normal([0, 0, -0.6], 0.7), 0.3)
        body += [
            limb(shoulder, elbow, 0.05),
            limb(elbow, hand, 0.038),
            solid("ball", hand, [0.045, 0.06, 0.04]),
        ]
        body.append(limb([0.09 * side, drop + 0.5, 0.03], [0.12 * side, 1.55, random.normal(0, 0.2)], 0.075))
    lean = rotation(0, random.uniform(-5, 35), random.normal(0, 6))
    parts = [part.moved(look) for part in head] + [part.moved(lean) for part in body]
    return Figure(solids=parts + _hair(random))


def has_arm_by_head(body: Floats) -> bool:
    x, y, z = body
    beside = (np.abs(x) > 0.14) | (y < -0.17) | (z < -0.17)
    return bool((beside & (np.abs(x) < 0.24) & (y < 0.06)).sum() > 300)


def lent_arms(body: Floats, random: Generator) -> Floats:
    """What a recorded person holds beside or before their head, mirrored by chance and moved a little."""
    x, y, z = body
    arms = body[:, ((np.abs(x) > 0.13) & (y < 0.16)) | (y < -0.17) | ((z < -0.17) & (y < 0.35))]
    return floats(arms * [[random.choice([-1, 1])], [1], [1]] + random.normal(0, 0.025, (3, 1)))


def raised_arm(side: int, random: Generator) -> list[Solid]:
    """From a shoulder to a hand beside, above or before the head."""
    shoulder = floats([0.17 * side, 0.21, 0.02])
    elbow = shoulder + _towards(random.normal([0.25 * side, -0.6, -0.7], [0.3, 0.5, 0.3]), 0.29)
    hand = elbow + _towards(random.normal([-0.5 * side, -0.9, 0], 0.4), 0.3)
    thickness = random.uniform(0.8, 1.25)
    palm = solid("ball", hand, random.uniform([0.03, 0.05, 0.02], [0.055, 0.09, 0.045]))
    return [limb(shoulder, elbow, 0.047 * thickness), limb(elbow, hand, 0.035 * thickness), palm]


def _hair(random: Generator) -> list[Solid]:
    """Nothing, or long hair or a hood, which hides the neck."""
    if random.random() > 0.25:
        return []
    width, length = random.uniform([0.085, 0.12], [0.12, 0.2])
    return [solid("ball", [0, length - 0.115, 0.04], [width, length, 0.085])]


def _towards(direction: np.ndarray, length: float) -> Floats:
    return floats(direction * length / np.linalg.norm(direction))
