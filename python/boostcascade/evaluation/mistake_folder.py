"""Mistakes as training data: cutouts and a boxes.csv."""

from __future__ import annotations

import csv
import os

import numpy as np

from boostcascade.datasets.heads_csv import DepthPhoto
from boostcascade.evaluation.cutouts import Cutout, cut_out
from boostcascade.evaluation.matching import overlaps
from boostcascade.evaluation.results import Evaluation, Mistake
from boostcascade.outputs import empty_folder

MAX_SAVED = 5000

# Room for jitter around a positive, and for the scanner's neighbouring windows around a negative.
_MARGIN = 0.5
# A false alarm this close to an object is the object, found twice or badly framed: it is no negative.
_NEAR_OBJECT_IOU = 0.3


def save_mistakes(evaluation: Evaluation, folder: str | os.PathLike[str]) -> tuple[int, int]:
    """Write the worst `MAX_SAVED` misses and false alarms into a new or empty folder that `train` reads.

    Any other labelled object that shows in a cutout is marked as ignored. Returns how many misses and
    false alarms were written; if there are none, nothing is.
    """
    from PIL import Image

    target = empty_folder(folder)
    misses = [miss for miss in evaluation.misses if _is_trainable(miss)][:MAX_SAVED]
    alarms = [alarm for alarm in evaluation.false_alarms if not _is_on_object(alarm)][:MAX_SAVED]
    if not misses and not alarms:
        return 0, 0
    if frames := [mistake.photo for mistake in misses + alarms if isinstance(mistake.photo, DepthPhoto)]:
        from boostcascade.depth.mistakes import save_frames

        save_frames(frames, target)
        return len(misses), len(alarms)
    target.mkdir(parents=True, exist_ok=True)
    rows = []
    for cutout in cut_out(misses + alarms, _MARGIN):
        is_miss = cutout.rank < len(misses)
        name = (
            f"miss-{cutout.rank + 1:04}.png"
            if is_miss
            else f"false-alarm-{cutout.rank - len(misses) + 1:04}.png"
        )
        Image.fromarray(cutout.pixels).save(target / name, compress_level=1)
        group = _as_text(cutout.mistake.photo.group)
        rows += [[name, *cells, group] for cells in _box_cells(cutout, is_miss=is_miss)]
    with (target / "boxes.csv").open("x", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows([["image", "x", "y", "w", "h", "ignore", "photo"], *sorted(rows)])
    return len(misses), len(alarms)


def _is_trainable(miss: Mistake) -> bool:
    """False for a box that the data set's checks set aside, as being empty or mostly outside the photo."""
    return bool(overlaps(miss.xywh, miss.photo.boxes).max(initial=0) >= 0.5)


def _is_on_object(alarm: Mistake) -> bool:
    labelled = np.concatenate([alarm.photo.boxes, alarm.photo.ignore])
    return bool(overlaps(alarm.xywh, labelled).max(initial=0) > _NEAR_OBJECT_IOU)


def _box_cells(cutout: Cutout, *, is_miss: bool) -> list[list[str]]:
    """The cells x, y, w, h and ignore for each box of a cutout, or one row of empty ones."""
    objects, ignored = cutout.mistake.photo.as_drawn()
    is_target = (objects == cutout.mistake.xywh).all(axis=1) & is_miss
    rows = [
        [*(f"{value:.2f}" for value in box), mark]
        for mark, boxes in (("0", objects[is_target][:1]), ("1", objects[~is_target]), ("1", ignored))
        for box in cutout.local(boxes)
    ]
    return rows or [[""] * 5]


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a file's name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else cell
