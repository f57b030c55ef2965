"""The figures of an evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets import Dataset, Photo
from boostcascade.datasets.annotations import counted
from boostcascade.datasets.heads_csv import is_depth_data

DEFAULT_FALSE_POSITIVES = (10, 20, 30, 100)


class Mistake(NamedTuple):
    photo: Photo
    xywh: tuple[float, float, float, float]
    score: float | None
    """None for an object that no threshold would find."""


class Curve(NamedTuple):
    """The hits and false alarms that score at least each threshold, from the strictest down."""

    thresholds: NDArray[np.float64]
    hits: NDArray[np.int64]
    false_alarms: NDArray[np.int64]

    @classmethod
    def from_scores(cls, of_hits: NDArray[np.float64], of_false_alarms: NDArray[np.float64]) -> Curve:
        # Only distinct scores are points: no threshold can separate equal ones.
        thresholds = np.unique(np.concatenate([of_hits, of_false_alarms]))[::-1]
        hits, false_alarms = (
            (len(scores) - np.searchsorted(np.sort(scores), thresholds)).astype(np.int64)
            for scores in (of_hits, of_false_alarms)
        )
        return cls(thresholds, hits, false_alarms)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How a detector did on a data set."""

    dataset: Dataset
    objects: int
    min_iou: float
    threshold: float
    """The threshold at which `misses` and `false_alarms` were taken."""
    curve: Curve = field(repr=False)
    misses: list[Mistake] = field(repr=False)
    """Worst first: objects that no threshold finds, by size, and then the others by score."""
    false_alarms: list[Mistake] = field(repr=False)
    """Worst first: by score."""
    at: Sequence[int] = DEFAULT_FALSE_POSITIVES
    """The counts of false positives that `summary` and `as_dict` report."""

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, with precision made monotonic (VOC 2010)."""
        _, hits, false_alarms = self.curve
        precision = np.maximum.accumulate((hits / (hits + false_alarms))[::-1])[::-1]
        return float(precision @ np.diff(hits, prepend=0)) / max(1, self.objects)

    @property
    def recall(self) -> float:
        """The share of objects found at `threshold`."""
        return (self.objects - len(self.misses)) / max(1, self.objects)

    def recall_at(self, false_positives: int) -> float:
        """The best recall of any threshold that gives at most this many false positives in all."""
        allowed = self.curve.false_alarms <= false_positives
        return int(self.curve.hits[allowed].max(initial=0)) / max(1, self.objects)

    def threshold_at(self, false_positives: int) -> float | None:
        """The strictest threshold that reaches `recall_at`; None if that recall is zero."""
        hits = self.curve.hits[self.curve.false_alarms <= false_positives]
        return float(self.curve.thresholds[hits.argmax()]) if hits.any() else None

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {
            "photos": len(self.dataset),
            "objects": self.objects,
            "iou": None if is_depth_data(self.dataset) else self.min_iou,
            "average_precision": self.average_precision,
            "recall_at": {str(count): self.recall_at(count) for count in self.at},
            "threshold_at": {str(count): self.threshold_at(count) for count in self.at},
            "threshold": self.threshold,
            "recall": self.recall,
            "misses": len(self.misses),
            "false_alarms": len(self.false_alarms),
            "problems": self.dataset.problems,
        }

    def summary(self) -> str:
        """The figures as a short table."""
        rule = "a centre within 12 cm" if is_depth_data(self.dataset) else f"an IoU above {self.min_iou:g}"
        lines = [
            f"{counted(self.objects, 'object')} in {counted(len(self.dataset), 'photo')}; a hit needs {rule}",
            f"average precision {self.average_precision:.3f}",
            f"at threshold {self.threshold:.4g}: recall {self.recall:.3f}, "
            f"{counted(len(self.misses), 'miss')}, {counted(len(self.false_alarms), 'false alarm')}",
            "",
            "false positives  recall  threshold",
        ]
        for count in self.at:
            threshold = self.threshold_at(count)
            # Rounded down, so that the printed value still admits the detection that set it.
            shown = "-" if threshold is None else f"{np.floor(threshold * 1e6) / 1e6:.6f}"
            lines.append(f"{count:>15}  {self.recall_at(count):6.3f}  {shown:>9}")
        return "\n".join(lines)
