"""What `boostcascade.cv` does that needs no OpenCV to check: errors, limits, threads and pickling."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from boostcascade import cv
from boostcascade._native import ModelError

# Passes a window whose right half is much brighter than its left.
EDGE = """<?xml version="1.0"?><opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>HAAR</featureType><height>10</height><width>12</width>
<stages><_><stageThreshold>0</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 0.1</internalNodes><leafValues>-1 0.5</leafValues></_>
</weakClassifiers></_></stages>
<features><_><rects><_>0 0 12 10 -1.</_><_>6 0 6 10 2.</_></rects></_></features>
</cascade></opencv_storage>"""
ACCEPT_ALL = EDGE.replace("<stageThreshold>0", "<stageThreshold>-9")


def noise(height: int, width: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


def write(folder: Path, xml: str) -> Path:
    (folder / "cascade.xml").write_text(xml)
    return folder / "cascade.xml"


@pytest.fixture
def edge(tmp_path: Path) -> Iterator[cv.CascadeClassifier]:
    yield cv.CascadeClassifier(write(tmp_path, EDGE))
    cv.setNumThreads(-1)


def test_one_window(edge: cv.CascadeClassifier) -> None:
    image = np.tile(np.repeat(np.uint8([0, 255]), 6), (10, 1))
    boxes, levels, weights = edge.detectMultiScale3(image, minNeighbors=0, outputRejectLevels=True)
    assert (boxes.tolist(), levels.tolist(), weights.tolist()) == ([[0, 0, 12, 10]], [1], [0.5])
    assert edge.detectMultiScale(image[:, ::-1], minNeighbors=0) == ()
    assert edge.getOriginalWindowSize() == (12, 10)


def test_a_missing_file(edge: cv.CascadeClassifier, tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match=r"mine\.xml"):
        cv.CascadeClassifier(tmp_path / "mine.xml")
    with pytest.raises(FileNotFoundError, match=r"opencv-python-headless.*face-haar"):
        cv.CascadeClassifier(tmp_path / "haarcascade_frontalface_default.xml")
    with pytest.raises(FileNotFoundError, match=r"opencv-data.*face-lbp"):
        cv.CascadeClassifier(tmp_path / "lbpcascade_frontalface.xml")
    assert not edge.empty()
    assert edge.load(tmp_path / "mine.xml") is False
    assert edge.empty()
    with pytest.raises(ValueError, match="empty"):
        edge.detectMultiScale(noise(30, 30))
    assert edge.load(tmp_path / "cascade.xml") is True
    assert cv.CascadeClassifier().empty()


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        ("<!DOCTYPE html><html><body>opencv/opencv", "HTML page"),
        (EDGE.replace("HAAR", "HOG"), "HOG cascade"),
        (EDGE.replace("6 0 6 10", "7 0 6 10"), "outside the 12x10 window"),
        (EDGE[:200], "cut short"),
    ],
    ids=["html", "hog", "outside", "short"],
)
def test_a_bad_file_says_what_is_wrong(xml: str, reason: str, tmp_path: Path) -> None:
    with pytest.raises(ModelError, match=rf"cascade\.xml: .*{reason}"):
        cv.CascadeClassifier(write(tmp_path, xml))


@pytest.mark.parametrize(
    ("arguments", "error", "reason"),
    [
        ({"image": np.zeros((30, 30))}, TypeError, "uint8"),
        ({"image": np.zeros((30, 30, 2), np.uint8)}, ValueError, "shape"),
        ({"image": np.zeros((10, 200_000), np.uint8)}, ValueError, "limit"),
        ({"scaleFactor": 1.0}, ValueError, "above 1"),
        ({"scaleFactor": float("nan")}, ValueError, "above 1"),
        ({"scaleFactor": 1.0000001}, ValueError, "10000 scales"),
        ({"minNeighbors": 2.5}, TypeError, "minNeighbors"),
        ({"minSize": 30}, TypeError, "minSize"),
        ({"maxSize": (1, 2, 3)}, TypeError, "maxSize"),
    ],
)
def test_bad_arguments(
    edge: cv.CascadeClassifier, arguments: dict[str, Any], error: type, reason: str
) -> None:
    with pytest.raises(error, match=reason):
        edge.detectMultiScale(**{"image": noise(30, 30), **arguments})


def test_extreme_arguments_are_harmless(edge: cv.CascadeClassifier) -> None:
    assert edge.detectMultiScale(noise(99, 99), float("inf"), 10**30, 0, (10**30, -(10**30))) == ()


def test_rectangles_in_a_packed_record_array() -> None:
    records = np.zeros(3, [("label", "u1"), ("box", "i4", 4)])
    records["box"] = [[9, 10, 50, 50], [10, 10, 50, 50], [11, 10, 50, 50]]
    groups, sizes = cv.groupRectangles(records["box"], 1)
    assert (groups.tolist(), sizes.tolist()) == ([[10, 10, 50, 50]], [3])


def test_bad_rectangles() -> None:
    for boxes in ([[0, 0, -5, 5]], [[2**31 - 1, 0, 5, 5]], [[2**40, 0, 5, 5]], [[1, 2, 3]]):
        with pytest.raises(ValueError):
            cv.groupRectangles(boxes, 1)
    with pytest.raises(TypeError, match="whole numbers"):
        cv.groupRectangles([[0.5, 0, 5, 5]], 1)
    with pytest.raises(ValueError, match="eps"):
        cv.groupRectangles([[0, 0, 5, 5]], 1, float("nan"))


def test_a_cascade_that_accepts_everything(tmp_path: Path) -> None:
    classifier = cv.CascadeClassifier(write(tmp_path, ACCEPT_ALL))
    assert max(classifier.detectMultiScale2(noise(480, 640))[1]) > 100_000
    with pytest.raises(ValueError, match="windows pass the cascade"):
        classifier.detectMultiScale(noise(3000, 4000))


def test_threads_share_one_classifier(edge: cv.CascadeClassifier) -> None:
    images = [noise(150 + seed, 260 - seed, seed) for seed in range(40)]
    cv.setNumThreads(0)
    assert cv.getNumThreads() == 1
    expected = [edge.detectMultiScale(image, 1.2, 0).tolist() for image in images]
    for threads in (1, 3):
        cv.setNumThreads(threads)
        with ThreadPoolExecutor(4) as pool:
            assert (
                list(pool.map(lambda image: edge.detectMultiScale(image, 1.2, 0).tolist(), images))
                == expected
            )


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_pickled_classifier_runs_in_a_forked_child(edge: cv.CascadeClassifier) -> None:
    cv.setNumThreads(2)
    arguments = (noise(200, 200), 1.2, 0)
    expected = edge.detectMultiScale(*arguments).tolist()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(edge.detectMultiScale, arguments).get(timeout=60).tolist() == expected
    assert pickle.loads(pickle.dumps(cv.CascadeClassifier())).empty()


def test_stock_files_are_found_without_importing_opencv(tmp_path: Path) -> None:
    folder = tmp_path / "cv2" / "data"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").write_text("raise ImportError")
    (folder / "haarcascade_eye.xml").touch()
    script = "from boostcascade import cv; print(cv.data.haarcascades)"
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert Path(run.stdout.strip()).samefile(folder)
    assert run.stdout.strip().endswith(os.sep)
