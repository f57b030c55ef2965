"""Score depth models on the test sets: python benchmarks/depth_scores.py --data DIR [MODEL...]"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "recipes"))

from boostcascade import DepthDetector, DepthPhoto, evaluate
from depth_face import frames
from depth_scenes.scenes import plain_scene

Sets = Mapping[str, Sequence[DepthPhoto]]


def in_rooms(people: Sequence[DepthPhoto], rooms: Sequence[DepthPhoto]) -> list[DepthPhoto]:
    random = np.random.default_rng(0)
    return [plain_scene(person, rooms[index % len(rooms)], random) for index, person in enumerate(people)]


def read_sets(data: Path) -> Sets:
    standing, rooms = frames(data / "depth/standing_test"), frames(data / "depth/empty_test")
    return {
        "standing": standing,
        "in rooms": in_rooms(standing, rooms),
        "classroom": frames(data / "depth/classroom_test"),
        "empty": rooms,
    }


def milliseconds(detector: DepthDetector, photos: Sequence[DepthPhoto], threads: int = 1) -> list[float]:
    """For each frame, the best of three calls from Python, array to result."""
    times = []
    for photo in photos:
        depths, best = photo.depths(), float("inf")
        for _ in range(3):
            start = time.perf_counter()
            detector.detect(depths, focal_px=photo.focal_px, threads=threads)
            best = min(best, time.perf_counter() - start)
        times.append(1000 * best)
    return times


def accuracy(detector: DepthDetector, sets: Sets) -> list[str]:
    cells = []
    for name, photos in sets.items():
        result = evaluate(detector, photos, threads=1)
        hits, others = result.objects - len(result.misses), len(result.false_alarms)
        rest = others if name == "classroom" else f"{others / max(1, hits + others):.3f}"
        cells.append(f"{result.recall:.3f}, {rest}" if result.objects else str(others))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("models", nargs="*", default=["depth-face"], metavar="MODEL")
    parser.add_argument("--speed", action="store_true", help="time the models instead")
    arguments = parser.parse_args()
    sets = read_sets(arguments.data)
    if arguments.speed:
        print("| model | ms in rooms: mean | worst | ms at 640x480 | on two threads |")
    else:
        print("| model | standing: TPR, FDR | in rooms: TPR, FDR | classroom: recall, others | empty |")
    for model in arguments.models:
        detector = DepthDetector.load(model)
        if arguments.speed:
            small = milliseconds(detector, sets["in rooms"][::4])
            large = [np.mean(milliseconds(detector, sets["classroom"][::6], threads)) for threads in (1, 2)]
            cells = [f"{value:.2f}" for value in (np.mean(small), max(small), *large)]
        else:
            cells = accuracy(detector, sets)
        print("|", " | ".join([Path(model).stem, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
