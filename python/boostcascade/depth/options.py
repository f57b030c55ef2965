"""The settings of a run on depth frames."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from boostcascade.datasets import Dataset
from boostcascade.training.options import Options, _between, _one_of

_SOFT = {"features": "depth-difference", "learner": "table", "cascade": "soft"}
# The paper keeps every negative that is not rejected, and trusts every label.
_PAPER = {"learner": "discrete", "cascade": "staged", "negative_trim": 0.0, "outliers": 0.0}


@dataclass(frozen=True, kw_only=True)
class DepthOptions(Options):
    """`docs/depth.md` explains those that pictures do not have."""

    METHODS: ClassVar[dict[str, dict[str, Any]]] = {
        "depth": _SOFT,
        "imct": {**_SOFT, **_PAPER, "stage_sizes": "2-3-3", "candidates": 20_736},
        "mct": {"features": "depth-mct", **_PAPER, "stage_sizes": "5-10-20-40"},
    }
    UNUSED: ClassVar[tuple[str, ...]] = (
        *("window", "context", "min_size", "scale_step", "preparation", "wear", "segments"),
        *("open_list", "search_steps", "granule.*", "refiner.*", "branches"),
    )

    features: str = _one_of("depth-difference", "depth-mct")
    learner: str = _one_of("table", "discrete")
    window: tuple[int, int] = (0, 0)
    context: int = 0
    min_size: float = 0
    search_steps: int = 0
    wear: float = 0
    threshold_gap: int = _between(1, 48, 1)

    focal_px: float = _between(0, 50_000, 0.0)
    unit: str = field(
        default="", metadata={"pattern": (r"|[mc]?m|[\d.e-]+", "mm, cm, m or a number of metres")}
    )
    fully_labelled: bool = False
    window_scale: float = _between(1, 8, 3.0)
    strides: int = _between(4, 48, 15)
    min_distance: float = _between(0, 65, 0.3)
    max_distance: float = _between(0.1, 65, 8.0)
    stage_sizes: str = field(
        default="", metadata={"pattern": (r"([1-9]\d{0,3}(-[1-9]\d{0,3})*)?", "counts such as 2-3-3")}
    )

    def sizes_of_stages(self) -> list[int]:
        return [int(size) for size in self.stage_sizes.split("-") if size]


def resolve(chosen: Mapping[str, Any], dataset: Dataset) -> DepthOptions:
    """Fill in what was not chosen, from the number of heads."""
    count = sum(len(photo.boxes) for photo in dataset)
    working = int(np.clip(4 * count, 3000, 16_000))
    defaults = {
        "rounds": 150,
        "loss_shape": -12.0,
        "positives": working,
        "negatives": working,
        "shrinkage": 0.5 if chosen["learner"] == "table" else 1.0,
        "search_samples": int(np.clip(count, 1024, 3072)),
        "candidates": 600,
        "detection_rate": 0.99,
        "mining_windows": 2000 * working,
        "holdout": 0.15,
    }
    options = DepthOptions(**{**defaults, **chosen})
    if options.min_distance > options.max_distance:
        raise ValueError("min_distance must be at most max_distance")
    if not (sizes := options.sizes_of_stages()):
        return options
    if options.cascade != "staged":
        raise ValueError("stage_sizes needs cascade=staged; for a soft cascade, leave stage_sizes empty")
    return DepthOptions(**{**defaults, **chosen, "rounds": sum(sizes), "stages": len(sizes)})
