"""Bootstrapping: new negatives are the false alarms of the model so far."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import Photo
from boostcascade.parallel import map_on
from boostcascade.training.photos import Pixels, in_runs

# A refresh draws on at least this many looks at photos, so that no one photo shapes the model.
_LEAST_LOOKS = 150
# What a look costs beside its windows, in windows.
_COST_OF_A_LOOK = 3000
# On a caller's executor. What is still in flight when a harvest is full is wasted, so it is kept small.
_PIXELS_PER_TASK, _TASKS_IN_FLIGHT = 1_000_000, 16


class _Look(NamedTuple):
    """The arguments of `Model.mine`. They hold the pixels, so a worker needs no access to the files."""

    pixels: NDArray[np.uint8]
    objects: NDArray[np.float32]
    ignored: NDArray[np.float32]
    disguise: bool
    suspect_margin: float
    limit: int
    seed: int


def _mine(model: _native.Model, looks: list[_Look]) -> list[tuple[NDArray[np.uint8], int, int]]:
    """A pure function, so any machine gives the same bytes and a lost task can be run again."""
    return [model.mine(*look) for look in looks]


@dataclass(frozen=True)
class Harvest:
    patches: NDArray[np.uint8]
    looks: int
    survival: float
    """The share of the scanned windows that the model accepted."""


@dataclass(frozen=True)
class Miner:
    """Goes round the photos: as they are the first time, and disguised afresh each later time."""

    photos: Sequence[Photo]
    pixels: Pixels
    seed: int
    budget: int
    """The most windows to scan for one harvest."""

    def harvest(
        self,
        model: _native.Model,
        wanted: int,
        first_look: int,
        suspect_margin: float,
        should_stop: Callable[[], bool],
    ) -> Harvest:
        limit = math.ceil(wanted / _LEAST_LOOKS)

        def prepare(run: list[tuple[int, Photo]]) -> list[_Look]:
            return [
                _Look(
                    self.pixels.of(photo),
                    photo.boxes,
                    photo.ignore,
                    number >= len(self.photos),
                    suspect_margin,
                    limit,
                    (self.seed + number) % 2**64,
                )
                for number, photo in run
            ]

        looks = ((number, self.photos[number % len(self.photos)]) for number in itertools.count(first_look))
        if self.pixels.cluster is None:
            mined = self.pixels.map(lambda run: _mine(model, prepare(run)), in_runs(looks))
        else:
            tasks = self.pixels.map(prepare, in_runs(looks, _PIXELS_PER_TASK))
            mined = map_on(self.pixels.cluster, partial(_mine, model), tasks, _TASKS_IN_FLIGHT)
        found, count, accepted, scanned = [], 0, 0, 0
        for patches, passed, windows in itertools.chain.from_iterable(mined):
            found.append(patches)
            count, accepted, scanned = count + len(patches), accepted + passed, scanned + windows
            if count >= wanted or scanned + _COST_OF_A_LOOK * len(found) >= self.budget or should_stop():
                break
        return Harvest(np.concatenate(found)[:wanted], len(found), accepted / max(scanned, 1))
