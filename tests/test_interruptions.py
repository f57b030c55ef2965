"""Ctrl-C in a long call, and a kill or a full disk in the middle of a write."""

import random
import signal
import threading
import time
from pathlib import Path

import pytest
from boostcascade.cli import pictures
from boostcascade.parallel import thread_pool
from capped import COMMAND_LINE, needs_linux, run_capped
from PIL import Image
from portraits import run, scene, write_video
from scenes import scenes
from test_cli_train import QUICK
from test_cv import EDGE, noise

pytestmark = [needs_linux, pytest.mark.usefixtures("in_empty_folder")]

# The signal waits for processor time, not for the clock, so it comes during the scan on a busy machine too.
_CTRL_C = """
import threading, time, av, boostcascade.cli.detect, boostcascade.cli.evaluate, boostcascade.cli.redact
import boostcascade as bc
from boostcascade import cv
from boostcascade.images import load_image

def press(after=time.process_time() + 0.3):
    while time.process_time() < after:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=press, daemon=True).start()
"""
_SLOWLY = f"--model slow.xml --min-size 2 --angles {','.join(map(str, range(360)))} --threads 2"


@pytest.fixture
def slow_work():
    """With this cascade, each call below needs far more processor time than its process is allowed."""
    pytest.importorskip("av", reason="needs the video extra")
    tree = next(line for line in EDGE.splitlines() if "internalNodes" in line)
    Path("slow.xml").write_text(EDGE.replace(tree, tree * 2000).replace("Threshold>0", "Threshold>9999"))
    Path("photos").mkdir()
    for name in "ab":
        Image.fromarray(noise(800, 800)).save(f"photos/{name}.pgm")


@pytest.mark.parametrize(
    "call",
    [
        "bc.Detector.load('slow.xml').detect('photos/a.pgm', min_size=2, angles=range(360), threads=1)",
        "cv.CascadeClassifier('slow.xml').detectMultiScale(load_image('photos/a.pgm'), 1.0005)",
    ],
    ids=["detect", "cv"],
)
def test_ctrl_c_ends_a_call(slow_work, call):
    child = run_capped(_CTRL_C + call)
    assert child.returncode == -signal.SIGINT and child.stderr.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize(
    "command", ["detect photos -o found.csv", "redact photos -o .", "redact a.mkv -o b.mkv"]
)
def test_ctrl_c_ends_the_threads_of_a_command(slow_work, command):
    write_video("a.mkv", [noise(480, 640)[..., None].repeat(3, axis=2)] * 2)
    before = files()
    child = run_capped(_CTRL_C + COMMAND_LINE, f"{command} {_SLOWLY}")
    assert (child.returncode, child.stderr, files()) == (130, "", before)


def test_a_signal_handler_may_detect_and_let_the_call_go_on(slow_work):
    program = """
detector, pixels, heard = bc.Detector.load("slow.xml"), load_image("photos/a.pgm"), []

def hear(*_):
    heard.append(len(detector.detect(pixels[:40, :40])))
    if len(heard) == 3:
        sys.exit(7)
    threading.Thread(target=press).start()

signal.signal(signal.SIGINT, hear)
detector.detect(pixels, min_size=2, angles=range(360))
"""
    assert run_capped(_CTRL_C + program).returncode == 7


def test_leaving_a_pool_ends_the_encoding_of_a_picture():
    started, deadline = threading.Event(), time.monotonic() + 60

    def encode_again_and_again():
        started.set()
        while time.monotonic() < deadline:
            pictures.encode(Image.new("L", (8, 8)), ".png")

    with thread_pool(1) as pool:
        job = pool.submit(encode_again_and_again)
        started.wait()
    assert isinstance(job.exception(), KeyboardInterrupt)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def training():
    rows = ["image,x,y,w,h"]
    for index, (pixels, boxes) in enumerate(scenes(8)):
        Image.fromarray(pixels).save(f"{index}.pgm")
        rows += [",".join([f"{index}.pgm", *map(str, box)]) for box in boxes]
    Path("boxes.csv").write_text("\n".join(rows))
    command = f"train boxes.csv -o out.bcm --quiet {QUICK}"
    return f"{command} --time-limit 0.001", f"{command} --resume"


def evaluation():
    Image.fromarray(scene((10, 30))).save("a.png")
    Path("boxes.csv").write_text("image,x,y,w,h\na.png,150,50,40,40\n")
    pytest.importorskip("matplotlib", reason="needs the plots extra")
    return (f"evaluate face boxes.csv --curve out.png {flag}" for flag in ("", "--overwrite"))


def enrolment():
    for index, name in enumerate(["first/Ada", "second/Bo"]):
        Path(name).mkdir(parents=True)
        Image.fromarray(noise(48, 48, index)).save(f"{name}/1.png")
    return (f"recognize out.gallery --cropped --enrol {folder}" for folder in ("first", "second"))


def photo_redaction():
    Image.fromarray(scene((10, 30))).save("a.png")
    return "redact a.png -o out.png --style blur", "redact a.png -o out.png --overwrite"


def video_redaction():
    write_video("a.mp4", [scene((10 + step, 30)) for step in range(4)], sound=True)
    return "redact a.mp4 -o out.mp4 --style blur", "redact a.mp4 -o out.mp4 --overwrite"


@pytest.mark.parametrize("job", [training, evaluation, enrolment, photo_redaction, video_redaction])
def test_a_write_that_fails_or_is_killed_loses_nothing(job):
    first, second = job()
    assert run(*first.split()).exit_code == 0
    before = files()
    size = min(len(contents) for path, contents in before.items() if path.name.startswith("out"))
    room = random.Random(job.__name__).randrange(1, size // 2)
    limited = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))\n"

    full = run_capped(limited + COMMAND_LINE, second)
    (error,) = (line for line in full.stderr.splitlines() if line.startswith("Error: "))
    assert full.returncode == 1 and "out." in error and "File too large" in error and ".partial" not in error
    assert "Traceback" not in full.stderr and files() == before

    # Unless it is ignored, this signal ends the process at that byte, as SIGKILL would.
    killed = run_capped(f"{limited}signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n{COMMAND_LINE}", second)
    assert killed.returncode == -signal.SIGXFSZ
    (left,) = files().keys() - before.keys()
    assert left.match(".*.partial") and before.items() <= files().items()
    assert run(*second.split()).exit_code == 0
