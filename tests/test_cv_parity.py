"""`boostcascade.cv` against the installed OpenCV: the same values, in the same types and order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from boostcascade import cv
from boostcascade._native import XmlClassifier
from numpy.typing import NDArray
from PIL import Image

cv2 = pytest.importorskip("cv2", reason="OpenCV is not installed")
if not hasattr(cv2, "CascadeClassifier"):
    pytest.skip("this OpenCV has no CascadeClassifier", allow_module_level=True)

Pixels = NDArray[np.uint8]

HAAR = [
    *("eye", "eye_tree_eyeglasses", "frontalcatface", "frontalcatface_extended", "frontalface_alt"),
    *("frontalface_alt2", "frontalface_alt_tree", "frontalface_default", "fullbody", "lefteye_2splits"),
    *("licence_plate_rus_16stages", "lowerbody", "profileface", "righteye_2splits"),
    *("russian_plate_number", "smile", "upperbody"),
]
LBP = ["frontalcatface", "frontalface", "frontalface_improved", "profileface", "silverware"]
CASCADES = [*(f"haarcascade_{name}" for name in HAAR), *(f"lbpcascade_{name}" for name in LBP), "cells"]
FACE_CASCADES = ["haarcascade_frontalface_default", "lbpcascade_frontalface"]
HAAR_TREES, HAAR_OLD_FORMAT = "haarcascade_eye_tree_eyeglasses", "haarcascade_licence_plate_rus_16stages"


@pytest.fixture(autouse=True)
def opencv_in_order() -> Iterator[None]:
    """On more threads, OpenCV's order changes from run to run."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(before)


@pytest.fixture(scope="module")
def photos(shared: Path) -> list[Pixels]:
    """Faces, people, cars and cells in BGR, at odd sizes."""
    sizes = {"fddb": (401, 333), "cmu_mit": (450, 319), "people": (237, 301), "plates": (353, 200)}
    folders = [(shared / "data" / name).rglob("*") for name in [*sizes, "cells/train"]]
    paths = [
        min(path for path in folder if path.suffix in Image.registered_extensions()) for folder in folders
    ]
    images = [Image.open(path).convert("RGB") for path in paths]
    resized = [image.resize(size) for image, size in zip(images, sizes.values(), strict=False)]
    return [np.array(image)[:, :, ::-1] for image in [*resized, images[-1].crop((0, 0, 321, 255))]]


def cascade_path(name: str, shared: Path) -> Path:
    if name == "cells":
        return shared / "data/cells/precomputed/haarcascade_plasmodium.xml"
    folder = Path(cv.data.lbpcascades if name.startswith("lbp") else cv.data.haarcascades)
    # The wheel spells one name differently from the distributions.
    for spelling in (name, name.replace("licence", "license")):
        if (path := folder / f"{spelling}.xml").exists():
            return path
    pytest.skip(f"{name}.xml is not installed (apt install opencv-data)")


def first_stages(path: Path, count: int, folder: Path) -> Path:
    """A whole cascade rejects nearly everything, which would hide most mistakes."""
    document = ElementTree.parse(path)
    stages = document.getroot()[0].find("stages")
    assert stages is not None
    del stages[count:]
    document.write(folder / path.name, xml_declaration=True)
    return folder / path.name


def assert_same(ours: Any, theirs: Any) -> None:
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_same(our_part, their_part)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


class Pair:
    """Both classifiers on one file."""

    def __init__(self, path: Path) -> None:
        self.ours, self.theirs = cv.CascadeClassifier(path), cv2.CascadeClassifier(str(path))

    def agree(self, method: str, *args: Any, **keywords: Any) -> int:
        """Check one call, and return how many boxes it found."""
        theirs = getattr(self.theirs, method)(*args, **keywords)
        assert_same(getattr(self.ours, method)(*args, **keywords), theirs)
        return len(theirs if method == "detectMultiScale" else theirs[0])


@pytest.mark.parametrize("name", CASCADES)
def test_whole_cascade(name: str, shared: Path, photos: list[Pixels]) -> None:
    pair = Pair(cascade_path(name, shared))
    assert pair.ours.getOriginalWindowSize() == pair.theirs.getOriginalWindowSize()
    for photo in photos:
        pair.agree("detectMultiScale3", photo, 1.15, 0, outputRejectLevels=True)
    pair.agree("detectMultiScale2", photos[1], 1.1, 1)


@pytest.mark.parametrize("stages", [1, 3, 8])
@pytest.mark.parametrize("name", CASCADES)
def test_first_stages(name: str, stages: int, shared: Path, photos: list[Pixels], tmp_path: Path) -> None:
    pair = Pair(first_stages(cascade_path(name, shared), stages, tmp_path))
    chosen = [photos[stages % 4], photos[-1]]
    assert sum(pair.agree("detectMultiScale", photo, 1.3, 0) for photo in chosen)
    # Asked for levels from a one-stage cascade, OpenCV mistakes each flat window for a hit.
    if stages > 1:
        pair.agree("detectMultiScale3", chosen[0], 1.3, 0, outputRejectLevels=True)


@pytest.mark.parametrize("name", FACE_CASCADES)
def test_random_sizes_and_options(name: str, shared: Path, photos: list[Pixels], tmp_path: Path) -> None:
    pair = Pair(first_stages(cascade_path(name, shared), 3, tmp_path))
    random, found = np.random.default_rng(0), 0
    for _ in range(150):
        height, width = random.integers(20, 180, 2)
        image = photos[random.integers(2)][60 : 60 + height, 100 : 100 + width]
        options = {
            "scaleFactor": random.choice([1.05, 1.1, 1.25, 2**0.5, 2.0, 3.7]),
            "minNeighbors": int(random.choice([-1, 0, 0, 1, 2, 5])),
            "minSize": random.choice([0, 0, 24, 30, 50, 300], 2).tolist(),
            "maxSize": random.choice([0, 0, -1, 20, 60, 100], 2).tolist(),
        }
        found += pair.agree("detectMultiScale2", image, **options)
        pair.agree("detectMultiScale3", image, **options, outputRejectLevels=True)
    assert found > 1000


@pytest.mark.parametrize("name", FACE_CASCADES)
def test_a_large_image_in_many_strips(name: str, shared: Path, photos: list[Pixels], tmp_path: Path) -> None:
    pair = Pair(first_stages(cascade_path(name, shared), 5, tmp_path))
    assert pair.agree("detectMultiScale", np.tile(photos[0], (4, 5, 1))[:1081, :1921], 1.45, 0) > 1000


def test_every_way_to_call(shared: Path, photos: list[Pixels]) -> None:
    pair, bgr = Pair(cascade_path(FACE_CASCADES[0], shared)), photos[1]
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    for image in (bgr, grey[:, :, None], grey[:, ::-1], np.asfortranarray(grey), np.dstack([bgr, grey])):
        assert pair.agree("detectMultiScale", image, 1.3)
    assert pair.agree("detectMultiScale", grey)
    assert pair.agree("detectMultiScale", grey, None, None, None, None, None)
    assert pair.agree("detectMultiScale2", grey, 1.2, 2, cv.CASCADE_SCALE_IMAGE, (30, 30), (300, 300))
    assert pair.agree("detectMultiScale3", grey, 1.2, 2, cv.CASCADE_FIND_BIGGEST_OBJECT, (0, 0), (0, 0), True)
    assert pair.agree("detectMultiScale", image=grey, scaleFactor=1.2, flags=0, minSize=np.array([40, 40]))
    for nothing in (None, grey[:0], grey[:23], np.zeros((99, 99), np.uint8)):
        for method in ("detectMultiScale", "detectMultiScale2", "detectMultiScale3"):
            assert pair.agree(method, nothing) == 0


def test_constants() -> None:
    theirs = {name: value for name, value in vars(cv2).items() if name.startswith("CASCADE_")}
    assert {name: getattr(cv, name) for name in theirs} == theirs


def test_group_rectangles() -> None:
    random, groups = np.random.default_rng(1), 0
    for _ in range(600):
        centres = random.integers([-20, -20, 0, 0], [90, 90, 70, 70], (random.integers(1, 30), 4))
        count, jitter = random.integers(0, 200), random.integers(1, 9)
        boxes = centres[random.integers(len(centres), size=count)] + random.integers(0, jitter, (count, 4))
        arguments = (boxes.tolist(), int(random.integers(-1, 5)), random.choice([0.0, 0.05, 0.2, 0.2, 0.6]))
        theirs = cv2.groupRectangles(*arguments)
        assert_same(cv.groupRectangles(*arguments), theirs)
        groups += len(theirs[0])
    assert groups > 1000


def made_up_cascade(random: np.random.Generator, lbp: bool) -> str:
    """What no stock file has: huge features, fractional weights, and LBP trees deeper than stumps."""
    side = 90

    def feature() -> str:
        if lbp:
            size = random.integers(1, side // 3 + 1, 2)
            return "<rect>{} {} {} {}</rect>".format(*random.integers(side - 3 * size + 1), *size)
        tilted, rects = int(random.random() < 0.4), ""
        for weight in random.choice([-1.0, 2.0, 0.37, -1.3], random.integers(2, 4)):
            width, height = random.integers(1, side // (1 + tilted), 2)
            x, y = random.integers(side - np.array([width, height]) - tilted * np.array([height, width]))
            rects += f"<_>{x + tilted * height} {y} {width} {height} {weight}</_>"
        return f"<rects>{rects}</rects><tilted>{tilted}</tilted>"

    def tree() -> str:
        children = [["0 -1"], ["1 0", "-1 -2"], ["1 2", "0 -1", "-2 -3"]][random.integers(3)]
        splits = [random.integers(-(2**31), 2**31, 8) if lbp else [random.normal()] for _ in children]
        nodes = [[pair, random.integers(40), *split] for pair, split in zip(children, splits, strict=True)]
        values = " ".join(str(value) for node in nodes for value in node)
        leaves = " ".join(map(str, random.normal(size=len(children) + 1)))
        return f"<_><internalNodes>{values}</internalNodes><leafValues>{leaves}</leafValues></_>"

    stages = [f"<weakClassifiers>{''.join(tree() for _ in range(5))}</weakClassifiers>" for _ in range(4)]
    return f"""<?xml version="1.0"?>\n<opencv_storage><cascade><stageType>BOOST</stageType>
        <featureType>{"LBP" if lbp else "HAAR"}</featureType><height>{side}</height><width>{side}</width>
        <featureParams><maxCatCount>{256 * lbp}</maxCatCount></featureParams>
        <stages>{"".join(f"<_><stageThreshold>-1.5</stageThreshold>{stage}</_>" for stage in stages)}</stages>
        <features>{"".join(f"<_>{feature()}</_>" for _ in range(40))}</features>
        </cascade></opencv_storage>\n"""


@pytest.mark.parametrize("lbp", [False, True])
def test_made_up_cascades(lbp: bool, photos: list[Pixels], tmp_path: Path) -> None:
    random, path, found = np.random.default_rng(2), tmp_path / "made_up.xml", 0
    for _ in range(12):
        path.write_text(made_up_cascade(random, lbp))
        found += Pair(path).agree("detectMultiScale3", photos[0], 1.5, 0, outputRejectLevels=True)
    assert found > 1000


@pytest.mark.parametrize("name", [HAAR_TREES, HAAR_OLD_FORMAT, FACE_CASCADES[1]])
def test_opencv_reads_what_we_write(name: str, shared: Path, photos: list[Pixels], tmp_path: Path) -> None:
    original = first_stages(cascade_path(name, shared), 4, tmp_path)
    (written,) = XmlClassifier(original.read_bytes()).__getnewargs__()
    (tmp_path / "written.xml").write_bytes(written)
    pair = Pair(original)
    pair.theirs = cv2.CascadeClassifier(str(tmp_path / "written.xml"))
    assert pair.agree("detectMultiScale3", photos[3], 1.3, 0, outputRejectLevels=True)
