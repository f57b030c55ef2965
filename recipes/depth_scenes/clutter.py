"""Rendered furniture and odds and ends, because the recorded rooms are few."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from depth_scenes.geometry import Solid, floats, limb, rotation, solid


def thing(random: Generator) -> list[Solid]:
    """One object about the origin, turned at random."""
    make = (_chair, _screen, _lamp, _shelf, _heap, _heap, _block, _block, _plant)[random.integers(9)]
    turn = rotation(random.uniform(-180, 180), *random.normal(0, [14, 7]))
    return [part.moved(turn) for part in make(random)]


def beside_a_person(random: Generator) -> list[Solid]:
    """A desk before a head at the origin, the back of a seat behind it, or a screen by it."""
    desk = solid("box", [random.normal(0, 0.2), random.uniform(0.3, 0.55), -0.55], [0.7, 0.02, 0.35])
    seat = solid("box", [0, random.uniform(0.3, 0.6), 0.22], [0.24, 0.35, 0.04])
    place = [random.uniform(-0.5, 0.5), random.uniform(0.15, 0.4), random.uniform(-0.6, 0.3)]
    screen = [part.moved(rotation(random.uniform(-90, 90)), place) for part in _screen(random)]
    return ([desk], [seat], [desk, seat], screen)[random.integers(4)]


def crowded_desk(random: Generator) -> list[Solid]:
    """Things of about a head's size on a desk, or on a larger thing, seen from level or above."""
    parts = [solid("box", [0, 0.3, 0], [random.uniform(0.15, 0.9), 0.3, random.uniform(0.15, 0.5)])]
    for _ in range(random.integers(2, 7)):
        sizes = _sizes(random, 0.05, 0.16) * [1, random.uniform(0.8, 1.6), 1]
        item = solid("box" if random.random() < 0.75 else "cylinder", [0, -sizes[1], 0], sizes)
        parts.append(item.moved(rotation(random.uniform(0, 90)), random.normal(0, [0.3, 0, 0.2])))
    turn = rotation(*random.normal([0, 12, 0], [30, 14, 4]))
    return [part.moved(turn) for part in parts]


def _sizes(random: Generator, low: float, high: float) -> np.ndarray:
    return np.exp(random.uniform(np.log(low), np.log(high), 3))


def _block(random: Generator) -> list[Solid]:
    return [solid("box" if random.random() < 0.6 else "cylinder", [0, 0, 0], _sizes(random, 0.04, 0.5))]


def _chair(random: Generator) -> list[Solid]:
    width, height = random.uniform([0.16, 0.08], [0.26, 0.3])
    back = solid("box" if random.random() < 0.5 else "ball", [0, 0, 0.2], [width, height, 0.04])
    seat = solid("box", [0, 0.38, 0], [0.22, 0.03, 0.22])
    return [back, seat, limb([0, 0, 0.22], [0, 0.4, 0.22], 0.025), limb([0, 0.4, 0], [0, 0.8, 0], 0.03)]


def _screen(random: Generator) -> list[Solid]:
    width, height, depth = random.uniform([0.1, 0.09, 0.015], [0.3, 0.18, 0.06])
    stand = limb([0, 0, 0.03], [0, height + 0.12, 0.03], 0.03)
    desk = solid("box", [0, height + 0.14, 0], [random.uniform(0.2, 0.6), 0.02, 0.3])
    return [solid("box", [0, 0, 0], [width, height, depth]), stand, desk]


def _lamp(random: Generator) -> list[Solid]:
    radius, height, _ = _sizes(random, 0.05, 0.2)
    shade = solid("ball" if random.random() < 0.4 else "cylinder", [0, 0, 0], [radius, height, radius])
    return [shade, limb([0, 0, 0], [0, random.choice([-1, 1, 1]), 0], random.uniform(0.006, 0.025))]


def _shelf(random: Generator) -> list[Solid]:
    """A cupboard or a board, with things standing on it."""
    height = random.choice([0.015, 0.15, 0.4])
    parts = [solid("box", [0, height, 0], [random.uniform(0.2, 0.7), height, 0.2])]
    for _ in range(random.integers(1, 5)):
        sizes = _sizes(random, 0.035, 0.17)
        parts.append(
            solid(
                "box" if random.random() < 0.6 else "cylinder", [random.normal(0, 0.25), -sizes[1], 0], sizes
            )
        )
    return parts


def _heap(random: Generator) -> list[Solid]:
    """Bags, coats and cushions."""
    lumps = [solid("ball", [0, 0, 0], _sizes(random, 0.05, 0.3)) for _ in range(random.integers(2, 5))]
    return [lump.moved(rotation(*random.uniform(0, 180, 3)), random.normal(0, 0.14, 3)) for lump in lumps]


def _plant(random: Generator) -> list[Solid]:
    leaves = [solid("ball", random.normal(0, 0.1, 3), _sizes(random, 0.015, 0.08)) for _ in range(7)]
    return [*leaves, limb(floats([0, 0.2, 0]), floats([0, 0.45, 0]), random.uniform(0.06, 0.14))]
