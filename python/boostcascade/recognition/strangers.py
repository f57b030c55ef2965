"""How near a stranger comes to a gallery, judged by how near its own people come to each other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# What a gallery of few people falls back on: strangers photographed alike, who come nearer than others.
_USUAL_DISTANCE, _USUAL_SPREAD = 0.38, 0.045
_NEARER_PER_LOG_FACE = 0.012
# How many people's evidence those figures are worth.
_DISTANCE_WEIGHT, _SPREAD_WEIGHT = 0.5, 3
# Rounding keeps a photo up to this far from itself, and an enrolled photo must always be known.
_SAME_PHOTO = 0.01


@dataclass(frozen=True)
class Strangers:
    """The distance from a stranger to the nearest face. Being a minimum, it follows Gumbel's law."""

    location: float
    scale: float

    @classmethod
    def estimate(cls, nearest_other: Sequence[float], people: int, faces: int) -> Strangers:
        """From some enrolled faces' distances to the nearest other person; one person gives none."""
        mean, variance = _USUAL_DISTANCE - _NEARER_PER_LOG_FACE * math.log(faces), _USUAL_SPREAD**2
        # Photos of one person are alike, so evidence is counted in people.
        evidence = min(people - 1, len(nearest_other))
        if evidence:
            mean = np.average([mean, np.mean(nearest_other)], weights=[_DISTANCE_WEIGHT, evidence])
            variance = np.average([variance, np.var(nearest_other)], weights=[_SPREAD_WEIGHT, evidence - 1])
        # The mean is uncertain too.
        scale = math.sqrt(6 * variance * (1 + 1 / (evidence + 1))) / math.pi
        # A stranger faces one person more than an enrolled face did.
        one_more = math.log(people / max(people - 1, 1))
        return cls(float(mean + scale * (np.euler_gamma - one_more)), scale)

    def threshold(self, false_accept_rate: float) -> float:
        """The distance within which this share of strangers comes."""
        if false_accept_rate == 1:
            return math.inf
        return max(self.location + self.scale * math.log(-math.log1p(-false_accept_rate)), _SAME_PHOTO)
