"""Scoring any face detector on a test folder, whatever kind of box it draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import boostcascade as bc
import numpy as np
from boostcascade.evaluation.matching import FALSE_ALARM, HIT, match, overlaps
from boostcascade.evaluation.results import Curve
from numpy.typing import NDArray

Rows = NDArray[np.float64]
Finder = Callable[[NDArray[np.uint8]], Rows]
"""From grey pixels to rows of x, y, w, h and score."""


@dataclass(frozen=True)
class TestSet:
    images: Sequence[NDArray[np.uint8]]
    boxes: Sequence[Rows]
    min_iou: float
    min_size: int

    @classmethod
    def read(cls, data: Path, name: str) -> TestSet:
        photos = bc.read_dataset(data / name)
        images = [np.asarray(bc.Detector.load()._model.prepare(photo.load())) for photo in photos]
        min_iou, min_size = {"fddb": (0.5, 24), "cmu_mit": (0.4, 18)}[name]
        return cls(images, [photo.as_drawn()[0] for photo in photos], min_iou, min_size)

    def curve(self, find: Finder, threads: int = 2) -> Curve:
        """One vertical shift and one stretch are fitted, so that no way of drawing a face is favoured."""
        with ThreadPoolExecutor(threads) as executor:
            found = [rows[np.argsort(-rows[:, 4], kind="stable")] for rows in executor.map(find, self.images)]
        shift, *stretch = _convention(found, self.boxes)
        scores, verdicts = np.concatenate(found)[:, 4], []
        for rows, truth in zip(found, self.boxes, strict=True):
            middles, sizes = rows[:, :2] + rows[:, 2:4] * (0.5, 0.5 + shift), rows[:, 2:4] * stretch
            verdicts.append(
                match(np.hstack([middles - sizes / 2, sizes]), rows[:, 4], truth, (), self.min_iou)
            )
        joined = np.concatenate(verdicts)
        return Curve.from_scores(scores[joined == HIT], scores[joined == FALSE_ALARM])

    def recall(self, curve: Curve, false_positives: int) -> float:
        return float(
            curve.hits[curve.false_alarms <= false_positives].max(initial=0) / sum(map(len, self.boxes))
        )


def _convention(found: Sequence[Rows], boxes: Sequence[Rows]) -> Rows:
    fits = []
    for rows, truth in zip(found, boxes, strict=True):
        shares = overlaps(rows[:1, :4], truth).ravel()
        if shares.max(initial=0) > 0.3:
            (_, top, width, height), true = rows[0, :4], truth[shares.argmax()]
            fits.append([(true[1] + true[3] / 2 - top) / height - 0.5, true[2] / width, true[3] / height])
    return np.asarray(np.median(fits, axis=0))


def native(detector: bc.Detector, min_size: float, angles: Sequence[float] | None = None) -> Finder:
    def find(image: NDArray[np.uint8]) -> Rows:
        found = detector.detect(image, min_size=min_size, threshold=0, angles=angles, threads=1)
        return np.column_stack([found.xywh, found.scores]).astype(np.float64)

    return find
