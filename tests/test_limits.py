"""Input past each limit in docs/limits.md is refused in words, within 2 GB of memory."""

import struct
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade import _native
from capped import COMMAND_LINE, needs_linux, run_capped
from PIL import Image
from test_cv import ACCEPT_ALL, noise

pytestmark = needs_linux

_NESTED_LISTS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
_ATTRIBUTES = (
    f'<!DOCTYPE dataset [<!ATTLIST a b CDATA "{"x" * 30_000}">]><dataset>{"<a/>" * 200_000}</dataset>'
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("limits"))
        Image.fromarray(noise(2500, 2500)).save("large.pgm")
        Image.fromarray(noise(480, 640)).save("small.pgm")
        Path("vast.pgm").write_text("P5 17000 17000 255\n")
        starts = {"bcm": b"\x89BCM", "csv": b"image,x,y,w,h\n", "vec": b"", "gallery": b"BCFACES\n\1"}
        for suffix, start in starts.items():
            with Path(f"vast.{suffix}").open("wb") as file:
                file.write(start)
                file.truncate(2**32)  # A hole, which takes no room on the disk.
        Path("many.vec").write_bytes(struct.pack("<iihh", 0, 1, 0, 0) + bytes(3 * 10**7))
        Path("deep.xml").write_text("<opencv_storage>" + "<a>" * 10**6)
        Path("lists.yaml").write_text(_NESTED_LISTS + "path: *a12\ntrain: photos\n")
        Path("attributes.xml").write_text(_ATTRIBUTES)
        Path("all.xml").write_text(ACCEPT_ALL)
        bc.Detector(bc.Detector.load("face-fast")._model.up_to_refiner(0).truncated(0)).save("all.bcm")
        yield
        for path in Path().iterdir():
            path.unlink()


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("detect vast.pgm", "over the limit of 268,435,456 pixels"),
        ("detect small.pgm --min-size 0.5", "min_size must be at least"),
        ("detect small.pgm --model vast.bcm", "at most 64 MB"),
        ("detect small.pgm --model deep.xml", "more than 32 deep"),
        ("detect large.pgm --model all.bcm --min-size 12", "more than 4000000 windows of this image"),
        ("detect large.pgm --model all.xml", "more than 4000000 windows of this image"),
        (f"detect small.pgm --model all.xml --angles {','.join(map(str, range(360)))}", "over these angles"),
        ("train vast.csv -o new.bcm", "over the limit of 1 GiB"),
        ("train vast.vec -o new.bcm", "over the limit of 1 GiB"),
        ("train many.vec -o new.bcm", "over the limit of 1,000,000"),
        ("train lists.yaml -o new.bcm", "found no images"),
        ("train attributes.xml -o new.bcm", "attribute declarations are not supported"),
        ("recognize vast.gallery", "over the limit of 1,073,741,824 bytes"),
    ],
    ids=lambda text: text[:45],
)
def test_the_command_line_refuses_in_one_line(folder, command, reason):
    child = run_capped(COMMAND_LINE, command)
    (message,) = child.stderr.splitlines()
    assert child.returncode == 1 and message.startswith("Error: ") and reason in message


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("bc.Detector.load().detect(np.broadcast_to(0.5, (30_000, 30_000, 3)))", "over the limit"),
        ("bc.Detector.load().detect(np.zeros((4000, 4000), 'u1'), min_size=3)", "enlarges the 4000x4000"),
        ("bc.Detector.load().detect(np.zeros((30, 50_000), 'u1'), angles=45)", "too large to turn"),
        ("every.detectMultiScale(np.broadcast_to(np.uint8(0), (60_000, 60_000)))", "over the limit"),
        ("every.detectMultiScale(np.zeros((480, 640), 'u1'), 1.0000001)", "more than 10000 scales"),
        ("every.detectMultiScale(bc.images.load_image('small.pgm'), 1.001)", "windows pass the cascade"),
    ],
)
def test_python_raises_value_error(folder, call, reason):
    setup = "import boostcascade as bc, boostcascade.images, numpy as np; from boostcascade import cv\n"
    child = run_capped(f"{setup}every = cv.CascadeClassifier('all.xml')\n{call}")
    message = child.stderr.splitlines()[-1]
    assert message.startswith("ValueError: ") and reason in message


def test_a_depth_model_that_accepts_every_window():
    detector = bc.DepthDetector(
        _native.DepthModel.untrained("depth-difference", 0.1, 2, 48, 0, (0.4, 8), None)
    )
    assert len(detector.detect(np.full((240, 320), 2000, np.uint16), focal_px=150, threshold=0)) > 50
    with pytest.raises(ValueError, match="more than 4000000 windows"):
        detector.detect(np.full((2100, 2100), 2000, np.uint16), focal_px=150)


def test_redacting_a_vast_crowd_does_not_compare_every_pair():
    program = """
import numpy as np
from boostcascade import Detections
from boostcascade.redaction.search import _is_within

def crowd(shift):
    xywh = np.float32([(x + shift * (x % 20), y, 4, 4) for y, x in 10 * np.argwhere(np.ones((200, 200)))])
    return Detections(xywh, np.ones(len(xywh), np.float32), np.zeros(len(xywh), np.float32))

assert _is_within(crowd(0.3), crowd(0)).tolist() == [True, False] * 20_000
"""
    assert run_capped(program).stderr == ""
