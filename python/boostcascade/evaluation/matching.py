"""Which detections are right."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

HIT, FALSE_ALARM, IGNORED = 1, 0, -1

Likeness = Callable[[ArrayLike, ArrayLike], NDArray[np.float64]]

_PAIRS_AT_ONCE = 1 << 18


def overlaps(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union, with a row for each `x, y, w, h` box of `first`."""
    x, y, w, h = _rows(first).T[:, :, None]
    other_x, other_y, other_w, other_h = _rows(second).T
    across = np.minimum(x + w, other_x + other_w) - np.maximum(x, other_x)
    down = np.minimum(y + h, other_y + other_h) - np.maximum(y, other_y)
    common = np.maximum(across, 0) * np.maximum(down, 0)
    ratios = np.zeros(common.shape)
    np.divide(common, w * h + other_w * other_h - common, out=ratios, where=common > 0)
    return ratios


def nearness(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """In place of `overlaps`, for heads: above 0.5 where centres are within 12 cm, of a 20 cm `second`."""
    found, labelled = _rows(first), _rows(second)
    offsets = (found[:, None, :2] + found[:, None, 2:] / 2) - (labelled[:, :2] + labelled[:, 2:] / 2)
    return np.asarray(1 - np.linalg.norm(offsets, axis=2) / (1.2 * labelled[:, 2]))


def match(
    xywh: ArrayLike,
    scores: ArrayLike,
    boxes: ArrayLike,
    ignore: ArrayLike,
    min_iou: float,
    likeness: Likeness = overlaps,
) -> NDArray[np.int8]:
    """Judge one photo's detections, in the order given: 1 a hit, 0 a false alarm, -1 ignored.

    A detection belongs to the box or ignored region that it overlaps most, if by more than `min_iou`.
    Of a box's detections the highest-scoring is the hit, and the others are false alarms.
    """
    return assign(xywh, scores, boxes, ignore, min_iou, likeness)[0]


def assign(
    xywh: ArrayLike,
    scores: ArrayLike,
    boxes: ArrayLike,
    ignore: ArrayLike,
    min_iou: float,
    likeness: Likeness = overlaps,
) -> tuple[NDArray[np.int8], NDArray[np.intp]]:
    """Give the verdicts of `match`, and for each box the index of the detection that hit it, or -1."""
    found, objects = _rows(xywh), _rows(boxes)
    best_first = np.argsort(-np.asarray(scores, np.float64).ravel(), kind="stable")
    if len(best_first) != len(found):
        raise ValueError(f"there are {len(found)} detections, but {len(best_first)} scores")
    owners = _owners(found, np.concatenate([objects, _rows(ignore)]), min_iou, likeness)
    verdicts = np.where(owners >= len(objects), IGNORED, FALSE_ALARM).astype(np.int8)
    claims = best_first[(owners[best_first] >= 0) & (owners[best_first] < len(objects))]
    claimed, first_claims = np.unique(owners[claims], return_index=True)
    verdicts[claims[first_claims]] = HIT
    hit_by = np.full(len(objects), -1, np.intp)
    hit_by[claimed] = claims[first_claims]
    return verdicts, hit_by


def _owners(
    found: NDArray[np.float64], truth: NDArray[np.float64], min_iou: float, likeness: Likeness
) -> NDArray[np.intp]:
    owners = np.full(len(found), -1, np.intp)
    if len(truth):
        step = max(1, _PAIRS_AT_ONCE // len(truth))
        for start in range(0, len(found), step):
            ratios = likeness(found[start : start + step], truth)
            owners[start : start + step] = np.where(ratios.max(axis=1) > min_iou, ratios.argmax(axis=1), -1)
    return owners


def _rows(boxes: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(boxes, np.float64).reshape(-1, 4)
