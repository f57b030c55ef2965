"""`boostcascade recognize`."""

import json
import shutil
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.cli import main, recognize
from boostcascade.demo import PHOTO
from boostcascade.recognition import Gallery
from click.testing import CliRunner
from PIL import Image, ImageOps


@pytest.fixture(autouse=True)
def portrait(tmp_path, monkeypatch):
    """Her head and shoulders, which is also `people/007/1.png`."""
    monkeypatch.chdir(tmp_path)
    x, y, side, _ = bc.Detector.load().detect(PHOTO).xywh[0].tolist()
    with Image.open(PHOTO) as photo:
        cut = photo.crop((x - side / 2, y - side / 2, x + 1.5 * side, y + 1.5 * side))
    Path("people/007").mkdir(parents=True)
    cut.save("people/007/1.png")
    ImageOps.mirror(ImageOps.scale(cut, 1.4)).point(lambda level: 0.7 * level).save("new.jpg")
    return cut


def run(*words):
    return CliRunner().invoke(main, ["recognize", *map(str, words)], catch_exceptions=False)


def named(*words):
    lines = run(*words, "--json").stdout.splitlines()
    return [[face["name"] for face in json.loads(line)["detections"]] for line in lines]


def test_from_a_folder_to_a_name():
    assert run("g", "--enrol", "people").exit_code == 0
    (face,) = json.loads(run("g", "new.jpg", "--json").stdout)["detections"]
    assert (face["name"], face["nearest"]) == ("007", "007") and 0 < face["distance"] < 0.3
    assert face["x"] == pytest.approx(bc.Detector.load().detect("new.jpg").xywh[0, 0])
    header, row = run("g", "new.jpg").stdout.splitlines()
    assert header.split()[-2:] == ["distance", "name"] and row.endswith(" 007")


def test_a_stranger_is_unknown_unless_everyone_is_to_be_named(portrait):
    run("g", "--enrol", "people", "--cropped")
    ImageOps.flip(portrait).save("other.png")
    assert named("g", "other.png", "new.jpg", "--cropped") == [[None], ["007"]]
    assert run("g", "other.png", "--cropped").stdout.endswith(" unknown\n")
    assert named("g", "other.png", "--cropped", "--false-accept-rate", "1") == [["007"]]


def test_photos_that_cannot_be_enrolled_are_reported_and_the_rest_kept(portrait):
    Path("people/Bo").mkdir()
    Image.fromarray(np.hstack([portrait, portrait])).save("people/Bo/two.png")
    Image.new("L", (80, 80)).save("people/Bo/none.png")
    for junk in ("Bo/broken.jpg", "Bo/._hidden.jpg", "Bo/notes.txt", "loose.jpg"):
        Path("people", junk).write_text("junk")
    outcome = run("g", "--enrol", "people")
    assert outcome.exit_code == 1 and outcome.stderr.count("Error:") == 4
    for words in ("two.png: 2 faces", "none.png: no face", "broken.jpg: not an image", "loose.jpg: not in a"):
        assert words in outcome.stderr
    assert "Bo has no usable photo" in outcome.stderr
    assert Gallery.load("g").people == {"007": 1}


def test_enrolling_again_adds_and_removing_forgets():
    run("g", "--enrol", "people")
    shutil.copy("new.jpg", "people/007")
    shutil.copytree("people/007", "people/Bo")
    assert "enrolled: 3, enrolled before: 1" in run("g", "--enroll", "people").stderr
    assert run("g").stdout == "faces name\n    2 007\n    2 Bo\n"
    outcome = run("g", "--remove", "007", "--json")
    assert json.loads(outcome.stdout) == {"people": [{"name": "Bo", "faces": 2}]}
    assert Gallery.load("g").people == {"Bo": 2}


def test_a_picture_shows_the_name_and_replaces_no_input():
    run("g.png", "--enrol", "people")
    assert run("g.png", "new.jpg", "--draw", "named.png").exit_code == 0
    CliRunner().invoke(main, ["detect", "new.jpg", "--draw", "scored.png"])
    with_name, with_score = bc.load_image("named.png"), bc.load_image("scored.png")
    assert 0 < np.mean(with_name != with_score) < 0.02
    for target in ("g.png", "new.jpg"):
        assert "is an input" in run("g.png", "new.jpg", "--draw", target, "--overwrite").stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["missing", "new.jpg"], "make it with --enrol"),
        (["new.jpg", "--enrol", "people"], "not a boostcascade gallery"),
        (["g", "--enrol", "people/007"], "a folder of photos for each person"),
        (["g", "--remove", "007", "--remove", "Cy"], "nobody called 'Cy'"),
        (["g", "missing.jpg"], "missing.jpg"),
        (["g", "new.jpg", "--false-accept-rate", "nan"], "false-accept rate"),
        (["g", "--draw", "a.png"], "needs a PHOTO"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(words, reason):
    run("g", "--enrol", "people")
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    outcome = run(*words)
    assert outcome.exit_code != 0 and reason in outcome.stderr
    assert {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()} == before


def test_a_gallery_written_during_enrolment_is_not_replaced(monkeypatch):
    def load_while_another_saves(path):
        Path("g").write_text("theirs")
        return bc.load_image(path)

    monkeypatch.setattr(recognize, "load_image", load_while_another_saves)
    assert "changed meanwhile" in run("g", "--enrol", "people", "--cropped").stderr
    assert Path("g").read_text() == "theirs"


def test_real_people_in_a_group_photo(shared):
    def photo(person, at):
        with Image.open(shared / "data" / "orl" / f"s{person}" / f"{at}.png") as face:
            return ImageOps.expand(face, 30, 60)

    for person in (21, 22, 23):
        Path(f"team/{person}").mkdir(parents=True)
        for at in range(1, 6):
            photo(person, at).save(f"team/{person}/{at}.png")
    run("g", "--enrol", "team")
    Image.fromarray(np.hstack([photo(person, 7) for person in (21, 22, 30, 23)])).save("group.png")

    def names(*options):
        faces = json.loads(run("g", "group.png", "--json", *options).stdout)["detections"]
        return [face["name"] for face in sorted(faces, key=lambda face: face["x"])]

    assert names("--false-accept-rate", "0.1") == ["21", "22", None, "23"]
    # The cautious default may leave a member unknown, but names nobody wrongly.
    assert names() in (["21", "22", None, "23"], [None, "22", None, "23"])
