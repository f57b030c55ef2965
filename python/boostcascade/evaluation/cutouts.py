"""Cut mistakes out of their photos, with some of their surroundings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets import Photo
from boostcascade.evaluation.results import Mistake


class Cutout(NamedTuple):
    rank: int
    """The mistake's place in the list that it came from."""
    mistake: Mistake
    pixels: NDArray[np.uint8]
    left: int
    top: int

    def local(self, boxes: NDArray[np.floating] | Sequence[float]) -> NDArray[np.float64]:
        """Those of the photo's `boxes` that reach into the cutout, in its own pixels."""
        moved = np.array(boxes, np.float64).reshape(-1, 4)
        moved[:, :2] -= (self.left, self.top)
        height, width = self.pixels.shape[:2]
        x, y, w, h = moved.T
        reaches_in = (x < width) & (y < height) & (x + w > 0) & (y + h > 0) & (w > 0) & (h > 0)
        return moved.compress(reaches_in, axis=0)


def cut_out(mistakes: Sequence[Mistake], margin: float) -> Iterator[Cutout]:
    """Add `margin` times the box's size on each side. Each photo is decoded once, so the order changes."""
    ranks: dict[Photo, list[int]] = defaultdict(list)
    for rank, mistake in enumerate(mistakes):
        ranks[mistake.photo].append(rank)
    for photo, its_ranks in ranks.items():
        pixels = photo.load()
        for rank in its_ranks:
            x, y, w, h = mistakes[rank].xywh
            left, top = max(0, math.floor(x - margin * w)), max(0, math.floor(y - margin * h))
            right, bottom = max(0, math.ceil(x + w + margin * w)), max(0, math.ceil(y + h + margin * h))
            if (part := pixels[top:bottom, left:right]).size:
                yield Cutout(rank, mistakes[rank], part, left, top)
