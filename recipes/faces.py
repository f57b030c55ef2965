"""Train one of the bundled face models.

    python recipes/faces.py face-fast --data DIR [--sources fairface scene] [--resume]

The same data and sources give the same bytes. Rebuild the package to embed the result.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import boostcascade as bc
import face_data
from face_data import Face

_SHARED = {
    "window": "24x24",
    "min_size": 24,
    "holdout": 0.1,
    "patience": float("inf"),
    "outliers": 0.01,
    "false_alarms_per_megapixel": 1 / 12,
}


@dataclass(frozen=True)
class Recipe:
    method: str
    least_eye_share: float
    """How far from frontal the faces may be; see `Face.eye_share`."""
    most_roll: float
    least_confidence: float
    least_size: float
    """In the original photo. Tiny faces teach a small model that blur is a sign of a face."""
    options: dict[str, Any] = field(default_factory=dict)
    wild_repeats: int = 1
    """How often a face with real surroundings counts. FairFace's are most of the data, and the easiest."""

    def dataset(self, faces: Sequence[Face], others: Sequence[bc.Photo]) -> bc.Dataset:
        """The faces that suit this model and the other photos, without those kept back for the card."""
        crops = [
            face.photo()
            for face in faces
            for _ in range(1 if face.source == "fairface" else self.wild_repeats)
            if face.eye_share >= self.least_eye_share
            and abs(face.roll) <= self.most_roll
            and face.confidence >= self.least_confidence
            and face.original_size >= self.least_size
        ]
        return bc.Dataset([photo for photo in (*crops, *others) if not face_data.is_kept_back(photo)])

    def train(self, dataset: bc.Dataset, **changes: Any) -> bc.Detector:
        return bc.train(dataset, method=self.method, **{**_SHARED, **self.options, **changes})


_REFINED = {
    "context": 2,
    "objects_per_megapixel": 10,
    "granule_cost": 0,
    "positives": 70_000,
    "negatives": 35_000,
    "search_samples": 4096,
    "candidates": 1000,
    "mining_windows": 240_000_000,
    "refiner_detection_rate": 0.99,
}
_STAGED = {
    "shrinkage": 1,
    "rounds": 4000,
    "positives": 16_000,
    "negatives": 10_000,
    "search_samples": 4096,
    "stages": 16,
    "false_positive_rate": 2e-6,
    "first_miss_rate": 0.01,
    "stage_size": 300,
    "mining_windows": 400_000_000,
    "wear": 0.05,
}

RECIPES = {
    "face-fast": Recipe(
        "granular",
        0.24,
        25,
        0.85,
        31,
        {
            **_REFINED,
            "rotation": 8,
            "wear": 0.45,
            "scale_step": 1.2,
            "rounds": 1000,
            "detection_rate": 0.95,
            "focus": 0.08,
            "loss_shape": -28,
            "rare_below": 8e-4,
            "refiners": 1,
            "refiner_width": 28,
            "refiner_context": 6,
            "refiner_rounds": 2400,
        },
    ),
    "face": Recipe(
        "granular",
        0.0,
        35,
        0.82,
        27,
        {
            **_REFINED,
            "rotation": 20,
            "wear": 0.25,
            "scale_step": 1.28,
            "rounds": 1000,
            "detection_rate": 0.94,
            "focus": 0.15,
            "loss_shape": -22,
            "rare_below": 1.5e-3,
            "refiners": 2,
            "refiner_width": 32,
            "refiner_context": 7,
            "refiner_rounds": 2800,
            "branches": 2,
        },
        wild_repeats=2,
    ),
    "face-haar": Recipe("haar", 0.32, 15, 0.88, 0, {**_STAGED, "learner": "stump", "candidates": 1500}),
    "face-lbp": Recipe("lbp", 0.32, 15, 0.88, 0, {**_STAGED, "candidates": 200}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sources", nargs="+", choices=face_data.SOURCES, default=face_data.SOURCES)
    parser.add_argument("--output", type=Path, help="by default the bundled file in models/")
    parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    arguments = parser.parse_args()
    recipe = RECIPES[arguments.model]
    output = arguments.output or Path(__file__).parents[1] / "models" / f"{arguments.model}.bcm"
    dataset = recipe.dataset(*face_data.read_all(arguments.data, arguments.sources))
    recipe.train(dataset, output=output, resume=arguments.resume, overwrite=not arguments.resume)


if __name__ == "__main__":
    main()
