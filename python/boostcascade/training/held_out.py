"""How a model does on photos that it was not trained on, and the scores that follow from that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import Photo
from boostcascade.evaluation.matching import FALSE_ALARM, HIT, match, overlaps
from boostcascade.training.photos import Pixels, in_runs

# A check scans photos with objects until it has seen both of these, and backgrounds likewise.
_CHECKED_PHOTOS = 50
_CHECKED_PIXELS = 60_000_000
_TAIL = 30
_MIN_IOU = 0.5
_TOUCHING_IOU = 0.2
# No group is weaker than one window that only just passed.
_WEAKEST = 0.5


@dataclass(frozen=True)
class Outcome:
    """The strengths of all detections, in falling order."""

    objects: NDArray[np.float64]
    """One per object; 0 where it was missed."""
    false_alarms: NDArray[np.float64]
    megapixels: float
    """The area in which false alarms were counted."""

    def loss(self) -> float:
        """How often a top false alarm outranks an object, softened so that a few photos can show a gain."""
        count = max(5, len(self.objects) // 20)
        alarms = np.concatenate([self.false_alarms, np.full(count, _WEAKEST)])[:count]
        alarms = alarms[np.unique(np.geomspace(1, count, 12).astype(int)) - 1]
        return float(np.mean(1 / (1 + (self.objects[:, None] / alarms) ** 4)))

    def scoring(
        self, alarms_per_megapixel: float, objects_per_megapixel: float = 0
    ) -> tuple[tuple[float, float, float], float]:
        """The centre, spread and threshold of the scores, and the strength at that threshold."""
        hits = self.objects[self.objects > 0]
        if not len(hits):
            return (4.0, 2.0, 0.5), 4.0
        cut = self._cut(hits, alarms_per_megapixel)
        # Crops bring no background with them, so how common objects are in use cannot be seen here.
        hit_weight = objects_per_megapixel * self.megapixels / len(self.objects) or 1.0
        centre, spread = _fit_curve(hits, np.append(self.false_alarms[:20_000], _WEAKEST), hit_weight)
        return (centre, spread, float(_curve(np.float64((cut - centre) / spread)))), cut

    def _cut(self, hits: NDArray[np.float64], alarms_per_megapixel: float) -> float:
        """The strength that allows the given rate of false alarms or, given none, has the best F1."""
        alarms = np.append(self.false_alarms, _WEAKEST)
        if alarms_per_megapixel:
            allowed = alarms_per_megapixel * max(self.megapixels, 1)
            if allowed >= _TAIL or len(alarms) <= _TAIL:
                return float(alarms[min(int(allowed), len(alarms) - 1)]) * 1.0001
            # Too few are allowed to go by their own strengths, so an exponential tail is fitted.
            return float(alarms[_TAIL] + (alarms[:_TAIL].mean() - alarms[_TAIL]) * np.log(_TAIL / allowed))
        stronger_alarms = np.searchsorted(-alarms[:-1], -hits, side="right")
        found = np.arange(1, len(hits) + 1)
        last = int(np.argmax(found / (found + len(self.objects) + stronger_alarms)))
        # In the gap below the last hit that is kept, and not at its edge: new objects will be weaker too.
        return float(np.sqrt(hits[last] * alarms[stronger_alarms[last]]))


def _curve(z: NDArray[np.float64] | np.float64) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * z / np.sqrt(1 + z * z))


def _fit_curve(
    hits: NDArray[np.float64], alarms: NDArray[np.float64], hit_weight: float
) -> tuple[float, float]:
    """The likeliest curve, with each class's labels softened by one doubt, as in Platt scaling."""
    strengths, which = np.unique(np.round(np.log(np.concatenate([hits, alarms])), 2), return_inverse=True)
    doubts = np.repeat([1 / (len(hits) + 2), 1 - 1 / (len(alarms) + 2)], [len(hits), len(alarms)])
    weights = np.repeat([hit_weight, 1], [len(hits), len(alarms)])
    right, wrong = np.bincount(which, weights * (1 - doubts)), np.bincount(which, weights * doubts)
    centres = np.geomspace(_WEAKEST, max(hits[0], alarms[0]) + 1, 80)[:, None, None]
    spreads = centres * np.geomspace(0.05, 2, 16)[:, None]
    scores = _curve((np.exp(strengths) - centres) / spreads)
    likelihood = (right * np.log(scores) + wrong * np.log1p(-scores)).sum(axis=2)
    row, column = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return float(centres[row, 0, 0]), float(spreads[row, column, 0])


class HeldOut:
    _likeness = staticmethod(overlaps)

    def __init__(self, photos: Sequence[Photo], pixels: Pixels) -> None:
        self._pixels = pixels
        self.photos: list[Photo] = []
        counts, areas = [0, 0], [0, 0]
        for photo in photos:
            kind = len(photo.boxes) > 0
            if areas[kind] < _CHECKED_PIXELS or counts[kind] < _CHECKED_PHOTOS:
                counts[kind] += 1
                areas[kind] += photo.size[0] * photo.size[1]
                self.photos.append(photo)

    def check(self, model: _native.Model) -> Outcome:
        def judge(run: list[tuple[int, Photo]]) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
            return [self._judge(model, photo) for _, photo in run]

        results = [pair for run in self._pixels.map(judge, in_runs(enumerate(self.photos))) for pair in run]
        objects, alarms = (
            np.sort(np.concatenate(parts, dtype=np.float64))[::-1] for parts in zip(*results, strict=True)
        )
        area = sum(photo.size[0] * photo.size[1] for photo in self.photos if not photo.is_crop)
        return Outcome(objects, alarms, area / 1e6)

    def _detect(self, model: _native.Model, photo: Photo) -> NDArray[np.float32]:
        # A crop holds one object at about its own size, and nothing that counts as a false alarm.
        min_size = max(0.6 * float(photo.boxes[0, 2]), model.box_size[0] / 4) if photo.is_crop else None
        # The model prepares the image itself, so it must not be given a prepared one.
        image = self._pixels.of(photo) if model.preparation == "none" else photo.load()
        return model.detect(image, min_size=min_size, threshold=0.0, threads=1)

    def _judge(self, model: _native.Model, photo: Photo) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        rows = self._detect(model, photo)
        verdicts = match(rows[:, :4], rows[:, 6], photo.boxes, photo.ignore, _MIN_IOU, self._likeness)
        hits = rows[verdicts == HIT, 6]
        # As in mining, what touches an ignored region is no background, however that was drawn.
        is_clear = overlaps(rows[:, :4], photo.ignore).max(axis=1, initial=0) < _TOUCHING_IOU
        alarms = rows[(verdicts == FALSE_ALARM) & is_clear & (not photo.is_crop), 6]
        return np.pad(hits, (0, len(photo.boxes) - len(hits))), alarms
