"""Recall against false positives, and precision against recall, as a picture."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from boostcascade._extras import import_extra
from boostcascade.evaluation.results import Evaluation
from boostcascade.outputs import new_plot, replacing


def save_curve(evaluation: Evaluation, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Draw both curves, with a dot at the evaluation's threshold. Needs the `plots` extra."""
    file = new_plot(path, overwrite=overwrite)
    # A bare Figure needs no display, and leaves pyplot's state alone.
    figure = import_extra("matplotlib.figure", "plots").Figure(figsize=(10, 4.2), layout="constrained")
    by_false_positives, by_recall = figure.subplots(1, 2)
    _, hits, false_alarms = evaluation.curve
    recall = hits / max(1, evaluation.objects)
    found, wrong = evaluation.objects - len(evaluation.misses), len(evaluation.false_alarms)
    dot = {"marker": "o", "linestyle": "", "color": "C3", "label": f"threshold {evaluation.threshold:.3g}"}

    last = max(10, 1.5 * false_alarms.max(initial=0))
    by_false_positives.step(
        np.r_[0, false_alarms, last], np.r_[0, recall, recall.max(initial=0)], where="post"
    )
    by_false_positives.plot(wrong, evaluation.recall, clip_on=False, **dot)
    by_false_positives.set_xscale("symlog", linthresh=1, linscale=0.3)
    by_false_positives.xaxis.set_major_formatter("{x:,.0f}")
    by_false_positives.set(xlabel="false positives", ylabel="recall", xlim=(0, last))
    by_false_positives.set_title(f"{evaluation.objects:,} objects in {len(evaluation.dataset):,} photos")
    by_false_positives.legend(loc="lower right")

    precision = hits / (hits + false_alarms)
    by_recall.step(np.r_[recall[:1] * 0, recall], np.r_[precision[:1], precision], where="pre")
    if found + wrong:
        by_recall.plot(evaluation.recall, found / (found + wrong), **dot)
    by_recall.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02))
    by_recall.set_title(f"average precision {evaluation.average_precision:.3f} at IoU {evaluation.min_iou:g}")

    for axes in (by_false_positives, by_recall):
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
    with replacing(file) as partial:
        figure.savefig(partial, format=file.suffix[1:], dpi=120)
    return file
