"""Run a detector over a data set and judge every detection."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets import DataInput, Photo, read_dataset
from boostcascade.datasets.heads_csv import DepthPhoto, read_depth_dataset
from boostcascade.datasets.threads import map_on_threads
from boostcascade.depth import DepthDetector
from boostcascade.evaluation.matching import FALSE_ALARM, HIT, assign, nearness, overlaps
from boostcascade.evaluation.results import DEFAULT_FALSE_POSITIVES, Curve, Evaluation, Mistake
from boostcascade.images import ImageInput


class Detects(Protocol):
    """The part of `Detector` that evaluation uses."""

    @property
    def threshold(self) -> float: ...

    def detect(self, image: ImageInput, *, min_size: Any, threshold: float, threads: int) -> Any: ...


class _PhotoResult(NamedTuple):
    objects: int
    hit_scores: NDArray[np.float64]
    false_scores: NDArray[np.float64]
    misses: list[Mistake]
    false_alarms: list[Mistake]


def evaluate(
    detector: Detects | DepthDetector,
    data: DataInput,
    *,
    at: Sequence[int] = DEFAULT_FALSE_POSITIVES,
    min_iou: float = 0.5,
    min_size: float | None = None,
    label: str | int | None = None,
    threshold: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score `detector` against the boxes of `data`, as they were drawn.

    `data` and `label` are as for `read_dataset`, and `min_size` is as for `detect`. `at` lists the counts
    of false positives to report recall for. Mistakes are taken at `threshold`, by default the detector's.
    `progress` shows a bar, on a terminal only.

    For a `DepthDetector`, `data` is as for `read_depth_dataset`, and a hit is centred within 12 cm of a head.
    """
    from tqdm import tqdm

    if not 0 <= min_iou < 1:
        raise ValueError(f"the IoU must be at least 0 and less than 1, not {min_iou}")
    if any(count < 0 for count in at):
        raise ValueError(f"counts of false positives cannot be negative: {list(at)}")
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"the threshold must be from 0 to 1, not {threshold}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if not isinstance(detector, DepthDetector):
        dataset = read_dataset(data, label=label, purpose="evaluate")
    elif (min_iou, min_size, label) == (0.5, None, None):
        dataset = read_depth_dataset(data)
    else:
        raise ValueError("an IoU, a least size and a label do not apply to depth frames")
    cut_off = float(detector.threshold if threshold is None else threshold)

    def score(photo: Photo) -> _PhotoResult:
        if isinstance(detector, DepthDetector):
            assert isinstance(photo, DepthPhoto)
            found = detector.detect(
                photo.depths(), focal_px=photo.focal_px, unit=photo.unit, threshold=0, threads=1
            )
        else:
            found = detector.detect(photo.source, min_size=min_size, threshold=0.0, threads=1)
        return _judge(photo, found.xywh, found.scores, min_iou, cut_off)

    running = map_on_threads(score, dataset, threads=threads or os.cpu_count())
    results = list(
        tqdm(running, total=len(dataset), unit="photo", leave=False, disable=None if progress else True)
    )
    curve = Curve.from_scores(
        np.concatenate([result.hit_scores for result in results]),
        np.concatenate([result.false_scores for result in results]),
    )
    misses = [miss for result in results for miss in result.misses]
    misses.sort(key=lambda miss: (miss.score is not None, miss.score or 0, -miss.xywh[2] * miss.xywh[3]))
    false_alarms = [alarm for result in results for alarm in result.false_alarms]
    false_alarms.sort(key=lambda alarm: -(alarm.score or 0))
    objects = sum(result.objects for result in results)
    return Evaluation(dataset, objects, min_iou, cut_off, curve, misses, false_alarms, tuple(at))


def _judge(
    photo: Photo, xywh: NDArray[Any], scores: NDArray[Any], min_iou: float, cut_off: float
) -> _PhotoResult:
    boxes, ignore = photo.as_drawn()
    verdicts, hit_by = assign(
        xywh, scores, boxes, ignore, min_iou, nearness if isinstance(photo, DepthPhoto) else overlaps
    )
    reported = scores >= cut_off
    misses = [
        Mistake(photo, tuple(box), None if hit < 0 else float(scores[hit]))
        for box, hit in zip(boxes.tolist(), hit_by, strict=True)
        if hit < 0 or not reported[hit]
    ]
    false_alarms = [
        Mistake(photo, tuple(xywh[index].tolist()), float(scores[index]))
        for index in np.flatnonzero(reported & (verdicts == FALSE_ALARM))
    ]
    exact = scores.astype(np.float64)
    return _PhotoResult(
        len(boxes), exact[verdicts == HIT], exact[verdicts == FALSE_ALARM], misses, false_alarms
    )
