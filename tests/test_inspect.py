import json
import shutil
import sys
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade import _native, inspection
from boostcascade.cli import main
from boostcascade.demo import PHOTO
from click.testing import CliRunner


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return CliRunner().invoke(main, ["inspect", *words], catch_exceptions=False)


def short_model(card=""):
    """The first five weak classifiers of face-fast."""
    return bc.Detector(
        _native.Model.load("face-fast").up_to_refiner(0).truncated(5).finished((0, 1, 0.5), card)
    )


def test_the_card_is_shown_whole():
    card, text = bc.Detector.load("face-fast").card, run("face-fast").stdout
    assert f"found {card['held_out']['found']} of {card['held_out']['objects']}" in text
    assert all(f" {name}=" in text for name in card["options"])
    assert json.loads(run("face-fast", "--json").stdout)["card"] == card


def test_a_model_without_a_card_shows_its_shape():
    short_model().save("bare.bcm")
    assert "no card" in run("bare.bcm").stdout
    facts = json.loads(run("bare.bcm", "--json").stdout)
    assert (facts["weak_classifiers"], facts["threshold"], facts["card"]) == (5, 0.5, {})


def test_a_foreign_card_is_shown_safely():
    short_model(json.dumps({"made_by": "some\x1b[2Jone"})).save("odd.bcm")
    assert "some\\x1b[2Jone" in run("odd.bcm").stdout


def test_survivors_fall_with_depth_down_to_the_whole_cascade():
    detector = bc.Detector.load()
    survivors = inspection.count_survivors(detector, [PHOTO])
    assert survivors.depths == sorted(set(survivors.depths))
    assert survivors.depths[-1] == inspection.facts(detector)["weak_classifiers"]
    assert (np.diff([survivors.windows, *survivors.left]) <= 0).all()
    assert 0 < survivors.left[-1] < survivors.windows / 100


def test_survivors_add_up_over_the_given_photos():
    short_model().save("short.bcm")
    once, twice = (
        json.loads(run("short.bcm", "--json", *["--photo", str(PHOTO)] * count).stdout)["survivors"]
        for count in (1, 2)
    )
    assert (twice["windows"], twice["left"]) == (2 * once["windows"], [2 * left for left in once["left"]])


def test_survivors_need_windows_and_weak_classifiers():
    with pytest.raises(ValueError, match="too small"):
        inspection.count_survivors(short_model(), [np.zeros((4, 4), np.uint8)])
    with pytest.raises(bc.ModelError, match="no weak classifiers"):
        inspection.count_survivors(
            bc.Detector(_native.Model.load("face-fast").up_to_refiner(0).truncated(0)), [PHOTO]
        )


def test_the_picture_shows_both_signs_of_the_features():
    short_model().save("short.bcm")
    assert "Survivors of" in run("short.bcm", "--picture", "new/inside.png").stdout
    red, _, blue = bc.load_image("new/inside.png")[:200].astype(int).transpose(2, 0, 1)
    assert (red - blue > 40).sum() > 100 and (blue - red > 40).sum() > 100


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--picture a.jpg", "--overwrite"),
        ("--picture a.jpg --photo a.jpg --overwrite", "is an input"),
        ("--picture a.txt", ".png"),
        ("--photo gone.jpg", "gone.jpg"),
    ],
)
def test_a_bad_path_is_refused_before_any_output(words, cause):
    shutil.copy(PHOTO, "a.jpg")
    outcome = run("face-fast", *words.split())
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert cause in outcome.stderr
    assert Path("a.jpg").read_bytes() == PHOTO.read_bytes()


def test_only_the_picture_needs_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert run("face-fast").exit_code == 0
    assert 'pip install "matplotlib' in run("face-fast", "--picture", "inside.png").stderr


def test_an_opencv_file_shows_its_shape_but_has_no_picture():
    stock = Path(pytest.importorskip("cv2").data.haarcascades, "haarcascade_frontalface_alt.xml")
    text = run(str(stock)).stdout
    assert "20x20" in text and "no card" in text
    outcome = run(str(stock), "--picture", "inside.png")
    assert outcome.exit_code == 1 and "cannot show the features" in outcome.stderr
    assert not Path("inside.png").exists()


@pytest.mark.parametrize("card", ["my model", "[1]", "[" * 100_000], ids=["text", "list", "deep"])
def test_a_card_that_is_no_json_object_is_named(card):
    detector = bc.Detector(bc.Detector.load("face-fast")._model.finished((4, 2, 0.5), card))
    with pytest.raises(bc.ModelError, match="card is not a JSON object"):
        _ = detector.card
