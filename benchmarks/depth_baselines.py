"""Train the models that `depth-face` is compared with, for `depth_scores.py` to score.

python benchmarks/depth_baselines.py --data DIR -o FOLDER [paper] [mct] [mct-clearance]

paper: the six cascades of the paper's table, with its numbers of samples, on unvaried people in rooms.
mct: a soft cascade of MCT features, on `depth-face`'s scenes but for the decoys.
mct-clearance: the same behind `depth-face`'s clearance test, to show what that alone is worth.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from depth_scores import in_rooms  # isort: skip

from boostcascade import train_depth
from depth_face import OPTIONS, SCENES, is_decoy, read_sources, training_frames

PAPER = {
    "mct": ("5-10-20-40", "5-10-20-100", "5-10-20-200", "5-10-20-40-211"),
    "imct": ("2-3-3", "1-2-1"),
}
# The paper learns from the labelled windows as they are.
_AS_IN_THE_PAPER: dict[str, Any] = {
    "positives": 3000,
    "negatives": 8000,
    "rotation": 0,
    "stretch": 0,
    "fully_labelled": True,
    "max_distance": OPTIONS["max_distance"],
}
# Unlike the second look, MCT pays for each weak classifier, so it rejects all along a shorter cascade.
SOFT_MCT: dict[str, Any] = {
    **OPTIONS,
    "features": "depth-mct",
    "rounds": 360,
    "shrinkage": 0.5,
    "detection_rate": 0.975,
    "loss_shape": -20,
    "rare_below": 1e-3,
    "focus": 0.15,
}
CLEARANCES = {"mct": 0.0, "mct-clearance": 0.08}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    parser.add_argument("which", nargs="+", choices=("paper", *CLEARANCES))
    arguments = parser.parse_args()
    sources = read_sources(arguments.data)
    arguments.output.mkdir(parents=True, exist_ok=True)
    quietly: dict[str, Any] = {"threads": arguments.threads, "verbose": False}
    if "paper" in arguments.which:
        data = [*sources.standing, *in_rooms(sources.standing, sources.rooms), *sources.rooms]
        for method, cascades in PAPER.items():
            for sizes in cascades:
                detector = train_depth(data, method=method, stage_sizes=sizes, **_AS_IN_THE_PAPER, **quietly)
                detector.save(arguments.output / f"{method}-{sizes}.bcm")
    if names := [name for name in CLEARANCES if name in arguments.which]:
        data = training_frames(sources, SCENES, arguments.threads)
        # With decoys to learn, MCT gets slower and no more accurate.
        data = [photo for number, photo in enumerate(data) if not is_decoy(number)]
        for name in names:
            detector = train_depth(data, clearance=CLEARANCES[name], **SOFT_MCT, **quietly)
            detector.save(arguments.output / f"soft-{name}.bcm")


if __name__ == "__main__":
    main()
