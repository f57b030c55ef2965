"""Time `boostcascade train` beside `opencv_traincascade` on the UIUC cars, and score both.

    python benchmarks/training_speed.py DATA --opencv-bin DIR

DATA holds `cars/`, `plates/` and `backgrounds/`. DIR holds `opencv_traincascade`, which
conda-forge's `libopencv=3.4.9` has. Without it, only our side is run.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import boostcascade as bc
import numpy as np
from PIL import Image

WINDOW = (50, 20)


def seconds_for(command: Sequence[object], timeout: float | None = None) -> float:
    start = time.perf_counter()
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run([str(part) for part in command], check=True, capture_output=True, timeout=timeout)
    return time.perf_counter() - start


def report(name: str, seconds: float, model: Path, test: Path, false_positives: int) -> None:
    recall = bc.evaluate(bc.Detector.load(model), test).recall_at(false_positives)
    print(f"| {name} | {seconds:.1f} s | {recall:.3f} at {false_positives} |", flush=True)


def ours(name: str, arguments: Sequence[object], model: Path, test: Path, false_positives: int) -> float:
    seconds = seconds_for([sys.executable, "-m", "boostcascade", "train", *arguments, "-o", model])
    report(name, seconds, model, test, false_positives)
    return seconds


def first_photos(folder: Path, count: int, into: Path) -> Path:
    with (folder / "boxes.csv").open(newline="") as source, into.open("w", newline="") as target:
        header, *rows = csv.reader(source)
        names = list(dict.fromkeys(row[0] for row in rows))[:count]
        csv.writer(target).writerows(
            [header, *([folder / row[0], *row[1:]] for row in rows if row[0] in names)]
        )
    return into


def traincascade_command(program: Path, data: Path, scratch: Path, features: str) -> list[object]:
    """The cars and their mirror images, against their negatives and the scenes."""
    crops = [
        Image.open(path).convert("L").resize(WINDOW) for path in sorted((data / "cars/positives").iterdir())
    ]
    samples = [np.asarray(crop, "<i2")[:, ::step] for crop in crops for step in (1, -1)]
    header = struct.pack("<iihh", len(samples), WINDOW[0] * WINDOW[1], 0, 0)
    (scratch / "cars.vec").write_bytes(header + b"".join(b"\0" + sample.tobytes() for sample in samples))
    backgrounds = [
        *sorted((data / "cars/negatives").iterdir()),
        *sorted((data / "backgrounds").glob("scene-*")),
    ]
    (scratch / "bg.txt").write_text("".join(f"{path}\n" for path in backgrounds))
    (scratch / features).mkdir()
    files = ["-data", scratch / features, "-vec", scratch / "cars.vec", "-bg", scratch / "bg.txt"]
    sizes = ["-w", WINDOW[0], "-h", WINDOW[1], "-numPos", 1000, "-numNeg", 2000, "-numStages", 14]
    return [program, *files, *sizes, "-featureType", features]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--opencv-bin", type=Path)
    parser.add_argument(
        "--patience", type=float, default=20, help="stop OpenCV's Haar at this many times ours"
    )
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    cars, plates = data / "cars", data / "plates"
    print("| job | time | recall at false positives |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch, times = Path(folder), {}
        for method in ("granular", "haar", "lbp", "mct"):
            given = [cars / "positives", "--backgrounds", cars / "negatives", "--method", method]
            times[method] = ours(f"cars, {method}", given, scratch / f"{method}.bcm", cars / "test", 2)
        ours("plates", [plates / "train"], scratch / "plates.bcm", plates / "test", 10)
        few = first_photos(plates / "train", 30, scratch / "few.csv")
        ours("plates, 30 photos", [few], scratch / "few.bcm", plates / "test", 10)
        for features in ("LBP", "HAAR") if arguments.opencv_bin else ():
            command = traincascade_command(
                arguments.opencv_bin / "opencv_traincascade", data, scratch, features
            )
            seconds = seconds_for(command, arguments.patience * times["haar"] if features == "HAAR" else None)
            name, model = f"cars, opencv_traincascade {features}", scratch / features / "cascade.xml"
            if model.exists():
                report(name, seconds, model, cars / "test", 2)
            else:
                stages = len(list(model.parent.glob("stage*.xml")))
                print(f"| {name} | stopped after {seconds:.0f} s | {stages} of 14 stages done |")


if __name__ == "__main__":
    main()
