"""Train every method on the same faces, and plot their curves on CMU+MIT.

    python benchmarks/face_methods.py DATA PICTURE

It also repeats figures 3 to 5 of the granular paper: the size of the working set, and granular
against Haar features under the same Real AdaBoost and dynamic cascade.
"""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path
from typing import Any

import boostcascade as bc
from face_scoring import TestSet, native
from matplotlib.figure import Figure

sys.path.insert(0, str(Path(__file__).parents[1] / "recipes"))
import face_data
from faces import RECIPES

COMMON = {
    "window": "24x24",
    "context": 0,
    "scale_step": 1.15,
    "wear": 0.05,
    "positives": 12_000,
    "negatives": 8000,
    "search_samples": 2048,
    "mining_windows": 30_000_000,
    "patience": math.inf,
    "verbose": False,
}
SOFT = {"cascade": "soft", "learner": "table", "rounds": 250, "candidates": 600}
SOFT |= {"granules_per_sign": 4, "threshold_gap": 1}  # As in the paper.
STAGED = {"rounds": 500, "shrinkage": 1}
RUNS: dict[str, dict[str, Any]] = {
    "granular": {"method": "granular", **SOFT},
    "granular, a tenth of the working set": {
        "method": "granular",
        **SOFT,
        "positives": 1200,
        "negatives": 800,
    },
    "granular, Bayesian tables": {"method": "granular", **SOFT, "learner": "bayes"},
    "Haar, tables and soft cascade": {"method": "haar", **SOFT, "search_steps": 4},
    "Haar": {"method": "haar", **STAGED, "candidates": 600},
    "LBP": {"method": "lbp", **STAGED, "candidates": 100},
    "MCT": {"method": "mct", **STAGED, "candidates": 150},
}


def survival(detector: bc.Detector, photos: list[bc.Photo], depth: int) -> float:
    """The share of background windows that pass the first `depth` weak classifiers."""
    model = detector._model.truncated(depth)
    counts = [
        model.mine(model.prepare(p.load()), p.boxes, p.ignore, False, math.inf, 0, 0)[1:] for p in photos
    ]
    return sum(accepted for accepted, _ in counts) / sum(windows for _, windows in counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    sources = ("mtfl", "voc", "scene")
    faces, others = face_data.read_all(arguments.data, sources)
    dataset, test = RECIPES["face-haar"].dataset(faces, others), TestSet.read(arguments.data, "cmu_mit")
    unseen = [photo for photo in others if face_data.is_kept_back(photo)][:40]
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    print(f"{dataset}\n| method | training | weak classifiers | recall at 20 | passing after 16 | after 64 |")
    for name, options in RUNS.items():
        start = time.process_time()
        detector = bc.train(dataset, **{**COMMON, **options})
        seconds, count = time.process_time() - start, detector.card["weak_classifiers"]
        curve = test.curve(native(detector, test.min_size))
        (line,) = left.plot(range(201), [test.recall(curve, alarms) for alarms in range(201)], label=name)
        passing = {2**power: survival(detector, unseen, 2**power) for power in range(count.bit_length())}
        right.loglog(list(passing), list(passing.values()), color=line.get_color())
        figures = f"{test.recall(curve, 20):.3f} | {passing[16]:.2g} | {passing[64]:.2g}"
        print(f"| {name} | {seconds:.0f} CPU s | {count} | {figures} |", flush=True)
    left.set(xlabel="false positives on CMU+MIT", ylabel="recall", ylim=(0.4, 1))
    right.set(xlabel="weak classifiers", ylabel="share of background windows that pass")
    left.legend(loc="lower right")
    figure.savefig(arguments.picture, dpi=80)


if __name__ == "__main__":
    main()
