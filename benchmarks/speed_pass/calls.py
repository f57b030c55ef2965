"""The rows that time a call of the library, from Rust and from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import boostcascade as bc
import cv2
import numpy as np
import recognition_data
from boostcascade import cv, integral

from speed_pass import inputs, peers
from speed_pass.clock import Call
from speed_pass.rows import Calls, Folders, Row

STOCK = {
    "Haar XML": cv.data.haarcascades + "haarcascade_frontalface_default.xml",
    "LBP XML": cv.data.lbpcascades + "lbpcascade_frontalface.xml",
}
DEPTH_FRAMES = {"320x240 person": ("standing_test", 285.6), "640x480 classroom": ("classroom_test", 568)}


class Search(NamedTuple):
    image: str
    min_size: int = peers.SMALLEST_FACE
    threads: int = 1

    def __str__(self) -> str:
        larger = f", from {self.min_size} px" * (self.min_size != peers.SMALLEST_FACE)
        return self.image + larger + f", {self.threads} threads" * (self.threads > 1)


SEARCHES = [
    *map(Search, (inputs.TINY, inputs.TINY_FACE, inputs.PHOTO)),
    *map(Search, (inputs.NOISE, inputs.CROWD, inputs.TEXT, inputs.COLOUR)),
    Search(inputs.STRIDED, min_size=48),
    Search(inputs.LARGE_COLOUR, min_size=96, threads=os.cpu_count() or 1),
]


def xml_file(folders: Folders, model: str) -> str:
    """A stock file, or a bundled model exported."""
    if model in STOCK:
        return STOCK[model]
    bc.Detector.load(model).export(folders.work / f"{model}.xml")
    return str(folders.work / f"{model}.xml")


def depth_frame(folders: Folders, name: str) -> tuple[Path, float]:
    folder, focal_px = DEPTH_FRAMES[name]
    return min((folders.data / "depth" / folder).glob("*.png")), focal_px


def _multi_scale(module: Any, file: str, image: inputs.Pixels, search: Search) -> Call:
    module.setNumThreads(search.threads)
    return partial(module.CascadeClassifier(file).detectMultiScale, image, minSize=(search.min_size,) * 2)


def _detect(folders: Folders, model: str, search: Search, angles: Sequence[int] | None = None) -> Calls:
    image, name = inputs.pixels(folders.data, search.image), STOCK.get(model, model)
    _, min_size, threads = search
    detect = bc.Detector.load(name).detect
    ours = partial(detect, image, min_size=min_size, angles=angles, channels="bgr", threads=threads)
    rust = ["detect", name, image, *image.shape[:2], min_size, threads, *(angles or ())]
    if model in ("face", "face-fast"):
        network = peers.yunet_call(peers.yunet_session(folders.yunet, threads), image, min_size)
        peer = (lambda: [network() for _ in range(4)]) if angles else network
    else:
        peer = _multi_scale(cv2, xml_file(folders, model), image, search)
    return Calls(ours, peer, rust if image.flags.c_contiguous else None)


def faces(folders: Folders) -> Iterator[Row]:
    for model in ("face-fast", "face"):
        for search in (*SEARCHES, Search(inputs.LARGE)):
            yield Row(model, str(search), "YuNet-s", partial(_detect, folders, model, search))
        for step in (90, 30):
            prepare = partial(_detect, folders, model, Search(inputs.PHOTO), range(0, 360, step))
            yield Row(f"{model}, every {step} degrees", inputs.PHOTO, "YuNet-s, 4 turns", prepare)


def cascades(folders: Folders) -> Iterator[Row]:
    def classify(model: str, search: Search) -> Calls:
        image, file = inputs.pixels(folders.data, search.image), xml_file(folders, model)
        rust = ["classify", file, image, *image.shape[:2], *search[1:]] if image.flags.c_contiguous else None
        return Calls(_multi_scale(cv, file, image, search), _multi_scale(cv2, file, image, search), rust)

    for model in ("face-haar", "face-lbp", *STOCK):
        for interface, prepare in (("Detector", partial(_detect, folders)), ("cv", classify)):
            # OpenCV is slow, so a file meets every input only through the interface usual for it.
            for search in SEARCHES if (model in STOCK) == (interface == "cv") else SEARCHES[:3]:
                yield Row(f"{model}, {interface}", str(search), "OpenCV", partial(prepare, model, search))


def parts(folders: Folders) -> Iterator[Row]:
    def group(count: int) -> Calls:
        boxes = inputs.clustered_boxes(count)
        modules: list[Any] = [cv, cv2]
        ours, peer = (partial(module.groupRectangles, boxes, 3) for module in modules)
        return Calls(ours, peer, ["group", 3, boxes])

    def integrate(kind: str, name: str) -> Calls:
        image = inputs.pixels(folders.data, name)
        peer: Any = {"upright": cv2.integral, "squared": cv2.integral2, "tilted": cv2.integral3}[kind]
        cv2.setNumThreads(1)
        rust = ["integrate", kind, image, *image.shape]
        return Calls(partial(getattr(integral, kind), image), partial(peer, image), rust)

    for count in (20, 300, 10_000):
        yield Row("groupRectangles", f"{count:,} boxes", "OpenCV", partial(group, count))
    for kind, peer in (("upright", "integral"), ("squared", "integral2"), ("tilted", "integral3")):
        for name in (inputs.TINY, inputs.PHOTO, inputs.LARGE):
            yield Row(f"integral.{kind}", name, f"OpenCV {peer}", partial(integrate, kind, name))


def depth_and_recognition(folders: Folders) -> Iterator[Row]:
    def heads(name: str) -> Calls:
        if name in DEPTH_FRAMES:
            file, focal_px = depth_frame(folders, name)
            frame = bc.load_depth(file)
        else:
            frame, focal_px = 500 + 16 * inputs.pixels(folders.data, name).astype(np.uint16), 525
        ours = partial(bc.DepthDetector.load().detect, frame, focal_px=focal_px, threads=1)
        return Calls(ours, rust=["depth", "depth-face", frame, *frame.shape, focal_px])

    def recognise(enrol: bool) -> Calls:
        gallery, probes = recognition_data.split(recognition_data.orl(folders.data), np.random.default_rng(0))
        ours = partial(bc.Recognizer(threads=1).fit, *gallery)
        peer = partial(recognition_data.opencv_recognizer, "LBPH", gallery)
        cv2.setNumThreads(1)
        if enrol:
            return Calls(ours, peer)
        return Calls(partial(ours().predict, probes.images[:1]), partial(peer().predict, probes.images[0]))

    for name in (*DEPTH_FRAMES, inputs.NOISE):
        yield Row("depth-face", name, "", partial(heads, name))
    yield Row("Recognizer.fit", "200 faces", "OpenCV LBPH", partial(recognise, enrol=True))
    yield Row("Recognizer.predict", "a face among 200", "OpenCV LBPH", partial(recognise, enrol=False))


def loading(folders: Folders) -> Iterator[Row]:
    def detector(model: str, peer: str) -> Calls:
        name = STOCK.get(model, model)
        if peer == "OpenCV":
            theirs: Call = partial(cv2.CascadeClassifier, xml_file(folders, model))
        else:
            theirs = partial(peers.yunet_session, folders.yunet)
        return Calls(partial(bc.Detector.load, name), theirs, ["load", name])

    def classifier(file: str) -> Calls:
        ours, peer = partial(cv.CascadeClassifier, file), partial(cv2.CascadeClassifier, file)
        return Calls(ours, peer, ["load classifier", file])

    for model in ("face-fast", "face", "face-haar", "face-lbp", *STOCK):
        peer = "YuNet-s" if model in ("face-fast", "face") else "OpenCV"
        yield Row("Detector.load", model, peer, partial(detector, model, peer))
    for model, file in STOCK.items():
        yield Row("cv.CascadeClassifier", model, "OpenCV", partial(classifier, file))
