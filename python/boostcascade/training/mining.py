"""Bootstrapping: new negatives are the false alarms of the model so far."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import Photo
from boostcascade.training.photos import Pixels, in_runs

# A refresh draws on at least this many looks at photos, so that no one photo shapes the model.
_LEAST_LOOKS = 150
# What a look costs beside its windows, in windows.
_COST_OF_A_LOOK = 3000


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

        def look(run: list[tuple[int, Photo]]) -> list[tuple[NDArray[np.uint8], int, int]]:
            return [
                model.mine(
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
        found, count, accepted, scanned = [], 0, 0, 0
        for patches, passed, windows in itertools.chain.from_iterable(self.pixels.map(look, in_runs(looks))):
            found.append(patches)
            count, accepted, scanned = count + len(patches), accepted + passed, scanned + windows
            if count >= wanted or scanned + _COST_OF_A_LOOK * len(found) >= self.budget or should_stop():
                break
        return Harvest(np.concatenate(found)[:wanted], len(found), accepted / max(scanned, 1))
