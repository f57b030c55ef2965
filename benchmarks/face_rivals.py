"""Plot recall on FDDB against time per frame, for our models, OpenCV's and YuNet.

    python benchmarks/face_rivals.py DATA YUNET PICTURE

YUNET is a folder with `yunet_s_640_640.onnx` and `yunet_s_dynamic.onnx`, from
ShiqiYu/libfacedetection.train. It needs `opencv-python-headless<5` and `onnxruntime`.
Each detector runs at full, half and quarter resolution. YuNet's time is its network's alone.
The printed table also has the recall on CMU+MIT.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import boostcascade as bc
import numpy as np
from boostcascade import cv
from face_scoring import Finder, Rows, TestSet, native
from matplotlib.figure import Figure
from PIL import Image
from speed_pass import peers
from speed_pass.clock import Call, seconds
from speed_pass.inputs import Pixels

cv2 = import_module("cv2")
Contender = tuple[Finder, Callable[[Pixels], Call]]
"""What is scored, and a function that readies a frame and gives the call to be timed."""


def ours(name: str, min_size: int, shrink: int) -> Contender:
    find = native(bc.Detector.load(name), min_size * shrink)
    return find, lambda frame: partial(find, frame)


def opencv(path: str, min_size: int, shrink: int) -> Contender:
    """Scored through `boostcascade.cv`, which gives the same boxes sooner, and timed in OpenCV."""
    scored, timed, least = cv.CascadeClassifier(path), cv2.CascadeClassifier(path), (min_size * shrink,) * 2

    def find(image: Pixels) -> Rows:
        boxes, votes = scored.detectMultiScale2(image, 1.1, 1, minSize=least)
        return np.column_stack([np.reshape(boxes, (-1, 4)), np.ravel(votes)]).astype(np.float64)

    return find, lambda frame: partial(timed.detectMultiScale, frame, 1.1, 3, minSize=least)


def yunet(folder: Path, _min_size: int, shrink: int) -> Contender:
    scored = cv2.FaceDetectorYN.create(str(folder / "yunet_s_640_640.onnx"), "", (320, 320), 0.2)
    timed = peers.yunet_session(folder)

    def find(image: Pixels) -> Rows:
        small = Image.fromarray(image).reduce(shrink).convert("RGB")
        scored.setInputSize(small.size)
        rows: Any = scored.detect(np.asarray(small))[1]
        return np.empty((0, 5)) if rows is None else rows[:, [0, 1, 2, 3, 14]] * np.array([shrink] * 4 + [1])

    return find, lambda frame: peers.yunet_call(timed, frame, peers.SMALLEST_FACE * shrink)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("data", "yunet", "picture"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    fddb, cmu = (TestSet.read(arguments.data, name) for name in ("fddb", "cmu_mit"))
    frames = [np.asarray(Image.fromarray(image).resize((640, 480))) for image in fddb.images[::70]]
    makers: dict[str, Callable[[int, int], Contender]] = {
        **{name: partial(ours, name) for name in ("face", "face-fast", "face-haar", "face-lbp")},
        "OpenCV Haar alt2": partial(opencv, cv.data.haarcascades + "haarcascade_frontalface_alt2.xml"),
        "OpenCV LBP": partial(opencv, cv.data.lbpcascades + "lbpcascade_frontalface.xml"),
        "YuNet-s": partial(yunet, arguments.yunet),
    }
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    print("| detector | CMU+MIT | FDDB | at half size | at quarter size |\n|---|---|---|---|---|")
    for name, make in makers.items():
        # OpenCV's YuNet holds its input size, so threads cannot share it.
        points, threads = [], 1 if name == "YuNet-s" else 2
        for shrink in (1, 2, 4):
            find, ready = make(fddb.min_size, shrink)
            times = [1000 * min(seconds(call) for _ in range(5)) for call in map(ready, frames)]
            points.append((np.mean(times), fddb.recall(fddb.curve(find, threads), 30)))
        axes.semilogx(*zip(*points, strict=True), "o-" if name.startswith("face") else "s--", label=name)
        on_cmu = cmu.recall(cmu.curve(make(cmu.min_size, 1)[0], threads), 20)
        cells = " | ".join(f"{recall:.3f} in {ms:.2f} ms" for ms, recall in points)
        print(f"| {name} | {on_cmu:.3f} | {cells} |", flush=True)
    axes.set(xlabel="ms per 640x480 frame, one thread", ylabel="recall on FDDB at 30 false positives")
    axes.set_title("Quarter, half and full resolution")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()
