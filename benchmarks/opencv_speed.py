"""Time `boostcascade.cv` against OpenCV on every stock cascade, and print a Markdown table.

    python benchmarks/opencv_speed.py PHOTO_FOLDER

Needs opencv-python-headless<5, and the stock files (Debian's opencv-data has them all). Stops if the
two ever differ in their output.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from boostcascade import cv
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class Setting:
    size: tuple[int, int]
    threads: int
    photos: int
    repeats: int

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]}, {self.threads} thread{'s' * (self.threads > 1)}"


SETTINGS = [
    Setting((640, 480), threads=1, photos=8, repeats=2),
    Setting((640, 480), threads=2, photos=8, repeats=2),
    Setting((1920, 1080), threads=1, photos=3, repeats=1),
    Setting((1920, 1080), threads=2, photos=3, repeats=1),
]


def stock_files() -> list[Path]:
    haar = Path(cv.data.haarcascades).glob("haarcascade_*.xml")
    return sorted(haar) + sorted(Path(cv.data.lbpcascades).glob("lbpcascade_*.xml"))


def load_photos(paths: list[Path], setting: Setting) -> list[NDArray[np.uint8]]:
    """Photos spread evenly through the list, grey and at the setting's size."""
    chosen = [paths[i * len(paths) // setting.photos] for i in range(setting.photos)]
    return [np.array(Image.open(path).resize(setting.size).convert("L")) for path in chosen]


def best_time(classifier: Any, photo: NDArray[np.uint8], repeats: int) -> tuple[float, list[list[int]]]:
    """The shortest of some calls in milliseconds, and the boxes in sorted order."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        boxes = classifier.detectMultiScale(photo, 1.1, 3, minSize=(24, 24))
        times.append(time.perf_counter() - start)
    return min(times) * 1e3, sorted(np.asarray(boxes).tolist())


def compare(file: Path, photos: list[NDArray[np.uint8]], setting: Setting) -> str:
    """One cell of the table. The two take turns, so that noise on the machine hits both alike."""
    cv2.setNumThreads(setting.threads)
    cv.setNumThreads(setting.threads)
    classifiers = cv2.CascadeClassifier(str(file)), cv.CascadeClassifier(file)
    for classifier in classifiers:
        # Lets each allocate its buffers, without the cost of a scan.
        best_time(classifier, photos[0][:100], 1)
    totals = np.zeros(2)
    for photo in photos:
        times, boxes = zip(*(best_time(each, photo, setting.repeats) for each in classifiers), strict=True)
        if boxes[0] != boxes[1]:
            raise SystemExit(f"{file.name} at {setting}: OpenCV found {boxes[0]}, boostcascade {boxes[1]}")
        totals += times
    theirs, ours = totals / len(photos)
    return f"{theirs:.0f} / {ours:.1f} = **{theirs / ours:.1f}x**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the cascades to run")
    arguments = parser.parse_args()
    paths = sorted(
        path for path in arguments.photos.rglob("*") if path.suffix.lower() in {".jpg", ".png", ".webp"}
    )
    files = [file for file in stock_files() if any(part in file.name for part in arguments.only)]
    if not paths or not files:
        parser.error("there are no stock cascades to run" if paths else f"{arguments.photos} has no photos")
    photos = {setting: load_photos(paths, setting) for setting in SETTINGS}

    print(f"Milliseconds per photo, OpenCV {cv2.__version__} / boostcascade.\n")
    print("| cascade |", " | ".join(map(str, SETTINGS)), "|")
    print("|---" * (len(SETTINGS) + 1) + "|")
    for file in files:
        cells = [compare(file, photos[setting], setting) for setting in SETTINGS]
        print(f"| {file.stem.replace('cascade_', ' ')} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
