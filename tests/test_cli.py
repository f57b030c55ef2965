"""The command group, `demo` and `detect`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.cli import main
from boostcascade.demo import PHOTO
from click.testing import CliRunner
from PIL import Image

COMMANDS = ["demo", "detect", "redact", "train", "evaluate", "inspect", "export", "recognize"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file names, links and pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PHOTO, "a.jpg")
    Image.new("L", (60, 40)).save("blank.png")


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def test_the_version():
    assert run("--version").stdout == f"boostcascade {bc.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_an_example(command):
    assert f"\n  {command} " in run("--help").stdout
    assert f"boostcascade {command}" in run(command, "--help").stdout.partition("Example")[2]


def test_a_module_that_is_no_command_is_refused():
    outcome = run("messages")
    assert outcome.exit_code == 2 and "No such command" in outcome.stderr


def test_detect_imports_nothing_that_it_does_not_need():
    program = "import sys; from boostcascade.cli import main; "
    program += "main(['detect', 'a.jpg'], standalone_mode=False); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "boostcascade.cli.detect" in modules
    assert not modules & {"boostcascade.training", "boostcascade.datasets", "matplotlib", "tqdm", "yaml"}


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (PermissionError(13, "Permission denied", "a\nb"), 1, "Error: a\\nb: Permission denied\n"),
        (ValueError("a\nb is bad"), 1, "Error: a\\nb is bad\n"),
        (bc.DatasetError("two problems:\none\ntwo"), 1, "Error: two problems:\none\ntwo\n"),
        (ImportError("install it"), 1, "Error: install it\n"),
        (MemoryError(), 1, "Error: out of memory.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_a_message_and_a_status(monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(bc.Detector, "load", fail)
    outcome = run("detect", "a.jpg")
    assert (outcome.exit_code, outcome.stderr, outcome.stdout) == (status, message, "")


@posix_only
def test_a_closed_pipe_ends_it_in_silence():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "boostcascade", "detect", "a.jpg", "a.jpg"]
    outcome = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (outcome.returncode, outcome.stderr) == (1, b"")


def test_the_demo_draws_the_face_and_can_be_repeated():
    for _ in range(2):
        outcome = run("demo")
        assert outcome.exit_code == 0 and "NASA" in outcome.stderr
    x, y, width, _ = map(int, outcome.stdout.splitlines()[1].split()[1:5])
    assert x < 225 < x + width
    (picture,) = Path().glob("boostcascade-demo*")
    assert picture.name == "boostcascade-demo.jpg"
    red, green, _ = bc.load_image(picture)[y - 6 : y + 7, x + width - 12].astype(int).T
    assert (green - red).max() > 60


def test_the_demo_keeps_another_file_of_its_name():
    Path("boostcascade-demo.jpg").write_text("mine")
    assert "Wrote boostcascade-demo-2.jpg" in run("demo").stderr
    assert Path("boostcascade-demo.jpg").read_text() == "mine"
    assert bc.load_image("boostcascade-demo-2.jpg").shape == (512, 512, 3)


def test_the_table_has_a_row_per_detection():
    header, *rows, last = run("detect", "a.jpg", "blank.png").stdout.splitlines()
    found = bc.Detector.load().detect("a.jpg")
    assert header.split() == ["image", "x", "y", "w", "h", "score", "angle"]
    np.testing.assert_allclose(np.array([row.split()[1:5] for row in rows], float), found.xywh, atol=0.5)
    assert last.split() == ["blank.png", "nothing", "found"]


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("", {}),
        ("--threshold 0 --threads 1", {"threshold": 0}),
        ("--min-size 60 --max-size 100", {"min_size": 60, "max_size": 100}),
        ("--angles -10,10", {"angles": [-10, 10]}),
        ("--region 100,20,300,250", {"region": (100, 20, 300, 250)}),
    ],
)
def test_json_lines_hold_exactly_what_python_finds(words, options):
    outcome = run("detect", "a.jpg", "blank.png", "--json", *words.split())
    photo, blank = map(json.loads, outcome.stdout.splitlines())
    found = bc.Detector.load().detect("a.jpg", **options)
    printed = [[one[key] for key in ("x", "y", "w", "h", "score", "angle")] for one in photo["detections"]]
    assert printed
    np.testing.assert_array_equal(np.float32(printed), np.c_[found.xywh, found.scores, found.angles])
    assert blank == {"image": "blank.png", "width": 60, "height": 40, "detections": []}


def test_json_has_landmarks_where_the_model_has_them(monkeypatch):
    found = bc.Detections(*(np.float32([row]) for row in ([1, 2, 3, 4], 0.1, 0, [[1.5, 2], [3, 4]])))
    monkeypatch.setattr(bc.Detector, "detect", lambda *_, **__: found)
    assert json.loads(run("detect", "a.jpg", "--json").stdout)["detections"] == [
        {"x": 1, "y": 2, "w": 3, "h": 4, "score": 0.1, "angle": 0, "landmarks": [[1.5, 2], [3, 4]]}
    ]


def test_unreadable_photos_are_named_and_do_not_stop_the_rest():
    Path("cut.jpg").write_bytes(PHOTO.read_bytes()[:3000])
    outcome = run("detect", "gone.jpg", "cut.jpg", "a.jpg", "--json", "--draw", "drawn")
    assert outcome.exit_code == 1
    assert json.loads(outcome.stdout)["image"] == "a.jpg"
    assert "Error: gone.jpg: " in outcome.stderr and "Error: cut.jpg: " in outcome.stderr
    assert list(Path("drawn").iterdir()) == [Path("drawn/a.jpg")]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--min-size 0", 1, "min_size"),
        ("--threshold nan", 1, "threshold"),
        ("--model a.jpg", 1, "a.jpg"),
        ("--model face-fats", 1, "face-fast"),
        ("--angles left", 2, "numbers"),
        ("--region 1,2,3", 2, "four numbers"),
        ("--draw one.jpg", 1, "needs a folder"),
    ],
)
def test_a_bad_option_is_reported_once(words, status, cause):
    outcome = run("detect", "a.jpg", "blank.png", *words.split())
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("Error:")) == (status, "", 1)
    assert cause in outcome.stderr


@posix_only
def test_odd_file_names_print_safely():
    name = "caf\xe9 \x1b[2J\n\u202e.jpg"
    shutil.copy(PHOTO, name)
    outcome = run("detect", name, "gone\r\udcff.jpg")
    assert outcome.stdout.splitlines()[1].startswith("caf\xe9 \\x1b[2J\\n\\u202e.jpg ")
    assert outcome.stderr.startswith("Error: gone\\r\\udcff.jpg: ")
    assert json.loads(run("detect", name, "--json").stdout)["image"] == name
    assert "caf\\xe9" in CliRunner(charset="ascii").invoke(main, ["detect", name]).stdout


def test_draw_replaces_a_file_only_when_told_to():
    Path("found.png").write_text("mine")
    assert "--overwrite" in run("detect", "a.jpg", "--draw", "found.png").stderr
    assert Path("found.png").read_text() == "mine"
    assert run("detect", "a.jpg", "--draw", "found.png", "--overwrite").exit_code == 0
    changed = (bc.load_image("found.png") != bc.load_image("a.jpg")).any(axis=2)
    assert 0 < changed.mean() < 0.1


@pytest.mark.parametrize("target", ["a.jpg", "./a.jpg", ".", "hard.jpg"])
def test_draw_never_replaces_a_photo(target):
    os.link("a.jpg", "hard.jpg")
    outcome = run("detect", "a.jpg", "--draw", target, "--overwrite")
    assert outcome.exit_code == 1 and "is an input" in outcome.stderr
    assert Path("a.jpg").read_bytes() == PHOTO.read_bytes()


def test_draw_gives_photos_of_one_name_a_picture_each():
    Path("other").mkdir()
    shutil.copy("blank.png", "other/A.jpg")
    Image.new("L", (9, 9)).save("b.pgm")
    assert run("detect", "a.jpg", "other/A.jpg", "b.pgm", "--draw", "new/drawn").exit_code == 0
    heights = {file.name: len(bc.load_image(file)) for file in Path("new/drawn").iterdir()}
    assert heights == {"a.jpg": 512, "A-2.jpg": 40, "b.pgm.png": 9}


def test_draw_takes_a_folder_for_one_photo_only_if_it_is_marked_as_one():
    assert run("detect", "a.jpg", "--draw", "drawn").exit_code == 1
    assert run("detect", "a.jpg", "--draw", "drawn/").exit_code == 0
    assert Path("drawn/a.jpg").is_file()
