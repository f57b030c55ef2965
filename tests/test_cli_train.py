"""`train` and `export`: what they pass on, the files they keep and what they say."""

import signal
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.cli import main
from boostcascade.training.output import Output
from click.testing import CliRunner
from PIL import Image, ImageDraw

QUICK = "--set rounds=12 --set positives=500 --set negatives=500 --set search_samples=256 --set candidates=50"


@pytest.fixture(autouse=True)
def rings(tmp_path, monkeypatch):
    """The current folder, with `rings`: a ring on each of a dozen noisy photos."""
    monkeypatch.chdir(tmp_path)
    Path("rings").mkdir()
    random, lines = np.random.default_rng(0), ["image,x,y,w,h"]
    for index in range(12):
        photo = Image.fromarray(random.integers(0, 200, (30, 30), np.uint8)).resize((120, 120))
        x, y = random.integers(10, 80, 2).tolist()
        ImageDraw.Draw(photo).ellipse((x, y, x + 28, y + 28), outline=170, width=3)
        photo.save(f"rings/{index}.png")
        lines.append(f"{index}.png,{x},{y},28,28")
    Path("rings/boxes.csv").write_text("\n".join(lines))


def run(words):
    return CliRunner().invoke(main, words.split(), catch_exceptions=False)


def test_it_trains_a_model_that_detect_and_inspect_take():
    outcome = run(f"train rings -o rings.bcm --window 16x16 --no-mirror --seed 3 {QUICK}")
    assert (outcome.exit_code, outcome.stdout) == (0, "")
    assert "Held out" in outcome.stderr and "Wrote rings.bcm" in outcome.stderr
    card = bc.Detector.load("rings.bcm").card
    assert (card["seed"], card["options"]["window"], card["options"]["mirror"]) == (3, [16, 16], False)
    assert run("detect rings/0.png --model rings.bcm").exit_code == 0
    assert "rounds=12" in run("inspect rings.bcm").stdout


def test_every_option_is_passed_on(monkeypatch):
    calls = []
    monkeypatch.setattr("boostcascade.training.train", lambda *args, **named: calls.append((args, named)))
    outcome = run(
        "train a b -o m.bcm --backgrounds c --backgrounds d --method lbp --label car --time-limit 2.5 "
        "--resume --threads 1 --set wear=0.1 --quiet"
    )
    named = {"output": Path("m.bcm"), "label": "car", "seed": 0, "time_limit": 2.5, "threads": 1}
    named |= {"resume": True, "overwrite": False, "verbose": False, "wear": "0.1"}
    assert calls == [((["a", "b"], ["c", "d"], "lbp"), named)]
    assert outcome.output == ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("rings --set round=5", "did you mean 'rounds'"),
        ("rings --set overwrite=1", "no training option 'overwrite'"),
        ("rings --set seed=1", "no training option 'seed'"),
        ("rings --set rounds=many", "whole number"),
        ("rings --set rounds", "KEY=VALUE"),
        ("rings --window 24", "24x24"),
        ("rings --no-mirror --set mirror=true", "given twice"),
        ("rings --resume", "nothing to resume"),
        ("no-such-folder", "no-such-folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words, cause):
    outcome = run(f"train {words} -o m.bcm")
    assert outcome.exit_code != 0 and cause in outcome.stderr
    assert not list(Path().glob("m.bcm*"))


def test_an_existing_model_is_kept():
    Path("m.bcm").write_text("mine")
    outcome = run("train rings -o m.bcm")
    assert outcome.exit_code == 1 and "--overwrite" in outcome.stderr
    assert Path("m.bcm").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_run_that_resumes(monkeypatch, number):
    command = f"train rings -o m.bcm --quiet {QUICK}"
    # A process that was started in the background ignores SIGINT.
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    on_termination = signal.getsignal(signal.SIGTERM)
    with monkeypatch.context() as patch:
        patch.setattr(Output, "is_due", lambda _: signal.raise_signal(number))
        outcome = run(command)
    signal.signal(signal.SIGINT, on_interrupt)
    assert outcome.exit_code == 130
    assert "m.bcm.checkpoint" in outcome.stderr and "--resume" in outcome.stderr
    assert signal.getsignal(signal.SIGTERM) == on_termination
    assert run(f"{command} --resume").exit_code == 0
    assert [file.name for file in Path().glob("m.bcm*")] == ["m.bcm"]


@pytest.mark.parametrize(
    ("old", "written", "flag", "said"),
    [
        ([], [], "", "before anything was saved"),
        (["m.bcm", "m.bcm.checkpoint"], [], "--overwrite", "before anything was saved"),
        ([], ["m.bcm.checkpoint"], "", "too early for a usable model"),
        ([], ["m.bcm", "m.bcm.checkpoint"], "", "m.bcm holds the model so far"),
        ([], ["m.bcm"], "", "m.bcm is complete"),
        (["m.bcm"], ["m.bcm.checkpoint"], "--overwrite", "m.bcm is as it was"),
        ([], ["m.bcm.checkpoint"], "--overwrite", "--resume in place of --overwrite"),
        (["m.bcm.checkpoint"], [], "--resume", "repeat the command."),
    ],
)
def test_an_interrupted_run_says_only_what_it_saved(monkeypatch, old, written, flag, said):
    def interrupted(*_, **__):
        for name in written:
            Path(name).touch()
        raise KeyboardInterrupt

    for name in old:
        Path(name).touch()
    monkeypatch.setattr("boostcascade.training.train", interrupted)
    assert said in run(f"train rings -o m.bcm {flag}").stderr


@pytest.mark.parametrize(
    ("words", "cause"), [("face-fast -o m.xml", "--overwrite"), ("m.xml -o m.xml --overwrite", "is an input")]
)
def test_export_keeps_an_existing_file(words, cause):
    Path("m.xml").write_text("mine")
    outcome = run(f"export {words}")
    assert outcome.exit_code == 1 and cause in outcome.stderr
    assert Path("m.xml").read_text() == "mine"


def test_export_writes_an_lbp_model_and_refuses_a_granular_one():
    assert run(f"train rings -o m.bcm --method lbp {QUICK}").exit_code == 0
    assert run("export m.bcm -o m.xml").stderr == "Wrote m.xml\n"
    assert run("detect rings/0.png --model m.xml").exit_code == 0
    outcome = run("export face-fast -o face.xml")
    assert outcome.exit_code == 1 and outcome.stderr.startswith("Error: ")
    assert not Path("face.xml").exists()
