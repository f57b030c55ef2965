"""`detect` on folders and globs, its formats and its crops."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from PIL import Image
from portraits import is_at, names_in, run, scene

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file names, links and terminals")
PHOTOS = {"lib/a.jpg": [(10, 10), (130, 40)], "lib/b.PNG": [], "lib/sub/a.jpg": [(60, 30)]}
NAMES = [str(Path(name)) for name in PHOTOS]


@pytest.fixture(autouse=True)
def library(in_empty_folder):
    Path("lib/sub").mkdir(parents=True)
    for name, corners in PHOTOS.items():
        Image.fromarray(scene(*corners)).save(name)
    for name in ("lib/notes.txt", "lib/._a.jpg", "lib/clip.mp4"):
        Path(name).write_text("no photo")


def listed(*words):
    return [json.loads(line)["image"] for line in run("detect", "--json", *words).stdout.splitlines()]


def test_a_folder_gives_its_photos_in_order_and_mentions_its_videos():
    assert listed("lib") == NAMES
    outcome = run("detect", "lib")
    assert outcome.exit_code == 0 and "--videos" in outcome.stderr
    assert "clip.mp4" in run("detect", "lib", "--videos").stderr


def test_globs_are_expanded_unless_a_file_has_that_name():
    assert listed("lib/**/*.jpg") == [NAMES[0], NAMES[2]]
    assert listed("lib/s*") == [NAMES[2]]
    Path("lib/b.PNG").rename("[b].png")
    assert listed("[b].png") == ["[b].png"]


@pytest.mark.parametrize("source", ["empty", "*.gif"])
def test_a_source_without_photos_is_an_error_that_does_not_stop_the_rest(source):
    Path("empty").mkdir()
    outcome = run("detect", source, "lib/a.jpg")
    assert outcome.exit_code == 1 and f"{source}: no photos" in outcome.stderr and "a.jpg" in outcome.stdout


def test_csv_and_coco_hold_the_same_boxes_and_can_be_read_as_data():
    expected = [found.xywh for found in bc.Detector.load().detect_many(NAMES)]
    assert len(expected[0]) >= 2
    for name, flag in (("found.csv", "--csv"), ("found.json", "--coco")):
        assert run("detect", "lib", "-o", name).stdout == ""
        assert Path(name).read_text() == run("detect", "lib", flag).stdout
        boxes = {
            photo.source.resolve(): photo.as_drawn()[0] for photo in bc.read_dataset(name, purpose="evaluate")
        }
        for photo, found in zip(NAMES, expected, strict=True):
            np.testing.assert_array_equal(np.float32(boxes[Path(photo).resolve()]), found)


def test_the_formats_are_whole_when_no_photo_could_be_read():
    assert json.loads(run("detect", "gone.jpg", "--coco").stdout)["images"] == []
    assert run("detect", "gone.jpg", "--csv").stdout == "image,x,y,w,h,score,angle\n"


@posix_only
@pytest.mark.parametrize(
    "name", ["=1+1.jpg", "@a.jpg", "+a.jpg", "\t=a.jpg", " =a.jpg", "1e5", "3.14", "3-4"]
)
def test_a_name_stays_text_in_a_spreadsheet_and_still_names_the_file(name):
    Path("lib/a.jpg").rename(name)
    assert next(csv.DictReader(io.StringIO(run("detect", name, "--csv").stdout)))["image"] == f"./{name}"


@posix_only
def test_a_name_that_is_not_utf8_keeps_its_bytes_in_csv():
    try:
        Path("lib/a.jpg").rename("lib/a\udcff,\n.jpg")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert b'"lib/a\xff,\n.jpg"' in run("detect", "lib", "--csv").stdout_bytes


def test_csv_is_utf8_in_a_pipe_with_a_legacy_code_page():
    Path("lib/a.jpg").rename("\u732b.jpg")
    command = [sys.executable, "-m", "boostcascade", "detect", "\u732b.jpg", "--csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert '"\u732b.jpg"' in printed.decode()


def test_the_output_replaces_a_file_only_when_told_to_and_never_an_input():
    Path("found.csv").write_text("mine")
    assert "--overwrite" in run("detect", "lib", "-o", "found.csv").stderr
    assert "is an input" in run("detect", "lib", "--csv", "-o", "lib/a.jpg", "--overwrite").stderr
    assert Path("found.csv").read_text() == "mine"
    assert run("detect", "lib", "-o", "found.csv", "--overwrite").exit_code == 0


def test_an_interrupted_run_leaves_the_old_output_and_no_partial_file(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("found.csv").write_text("mine")
    monkeypatch.setattr("boostcascade.cli.formats.entries", interrupt)
    assert run("detect", "lib", "-o", "found.csv", "--overwrite").exit_code == 130
    assert names_in() == ["found.csv", "lib"] and Path("found.csv").read_text() == "mine"


def test_crops_mirror_the_folder_and_are_not_searched_by_the_next_run():
    assert run("detect", "lib", "--crop", "lib/faces").exit_code == 0
    assert {"a_1.jpg", "a_2.jpg", "sub"} <= set(names_in("lib/faces"))
    found = bc.Detector.load().detect("lib/sub/a.jpg")
    np.testing.assert_allclose(bc.load_image("lib/faces/sub/a_1.jpg").shape[1::-1], found.xywh[0, 2:], atol=2)
    assert "--overwrite" in run("detect", "lib", "--crop", "lib/faces").stderr
    assert listed("lib", "--crop", "lib/faces", "--crop-size", 32, "--overwrite") == NAMES
    assert bc.load_image("lib/faces/a_2.jpg").shape == (32, 32, 3)


def test_a_crop_never_replaces_a_photo():
    Path("lib/sub/a.jpg").rename("lib/a_2.jpg")
    outcome = run("detect", "lib", "--crop", "lib", "--overwrite")
    assert outcome.exit_code == 1 and "a_2.jpg is an input" in outcome.stderr
    assert is_at(bc.Detector.load().detect("lib/a_2.jpg"), (60, 30))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "SOURCE"),
        ("lib --csv --json", "choose one"),
        ("lib -o found.xlsx", ".csv"),
        ("lib --crop-size 9", "--crop"),
        ("lib --draw one.jpg", "needs a folder"),
    ],
)
def test_bad_combinations_are_refused(words, cause):
    outcome = run("detect", *words.split())
    assert outcome.exit_code and cause in outcome.stderr and not outcome.stdout


@posix_only
def test_a_terminal_gets_a_progress_bar():
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "boostcascade", "detect", "lib", "--json"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True).stdout
    shown = os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    assert b"0/3" in shown and len(printed.splitlines()) == 3
