import csv
import json
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from boostcascade.cli.evaluate import evaluate as command
from boostcascade.datasets import read_dataset
from boostcascade.evaluation import evaluate, match, save_curve, save_mistakes, save_sheets
from boostcascade.images import as_array
from click.testing import CliRunner
from PIL import Image


class ScriptedDetector:
    """Answers with prepared rows of x, y, w, h, score. A photo's first pixel is its number."""

    threshold = 0.5

    def __init__(self, answers):
        self.answers = [np.array(rows, np.float32).reshape(-1, 5) for rows in answers]

    def detect(self, image, **_):
        rows = self.answers[as_array(image)[0, 0]]
        return SimpleNamespace(xywh=rows[:, :4], scores=rows[:, 4])


def write_photos(folder, truths, names=None):
    """Black photos in which every labelled box, given as x, y, w, h, ignore, is white."""
    folder.mkdir()
    rows = ["image,x,y,w,h,ignore"]
    for number, boxes in enumerate(truths):
        name = names[number] if names else f"{number:03}.png"
        pixels = np.zeros((200, 300), np.uint8)
        for x, y, w, h, _ in np.array(boxes, int).reshape(-1, 5):
            pixels[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)] = 255
        pixels[0, 0] = number
        Image.fromarray(pixels).save(folder / name)
        rows += [",".join(map(str, [name, *box])) for box in boxes or [[""] * 5]]
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


TRUTHS = [[[20, 20, 40, 40, 0], [70, 20, 40, 40, 0], [200, 100, 40, 40, 1]], [[100, 100, 60, 60, 0]], []]
ANSWERS = [
    [
        [20, 20, 40, 40, 0.9],  # A hit.
        [22, 20, 40, 40, 0.8],  # The same object again.
        [200, 100, 40, 40, 0.95],  # Ignored.
        [70, 20, 40, 40, 0.25],  # A hit, below the threshold.
        [20, 65, 40, 40, 0.7],  # Background, just under an object.
    ],
    [],
    [[50, 50, 30, 30, 0.6]],
]


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", TRUTHS, ["=1+1.png", "b.png", "c.png"])


@pytest.fixture
def result(photos):
    return evaluate(ScriptedDetector(ANSWERS), photos)


def test_match_gives_each_object_to_its_best_detection():
    found = [[1, 0, 10, 10], [0, 0, 10, 10], [50, 0, 10, 10], [51, 0, 10, 10], [90, 90, 10, 10]]
    verdicts = match(found, [0.4, 0.6, 0.9, 0.8, 0.7], [[0, 0, 10, 10]], [[50, 0, 10, 10]], 0.5)
    assert (verdicts.tolist(), verdicts.dtype) == ([0, 1, -1, -1, 0], np.int8)


def test_match_at_its_edges():
    assert match([[0, 0, 10, 5]], [1], [[0, 0, 10, 10]], [], 0.5).tolist() == [0]
    assert match([[0, 0, 0, 0]], [1], [[0, 0, 0, 0]], [], 0.5).tolist() == [0]
    assert match([[0, 0, 10, 10]], [1], [], [], 0.5).tolist() == [0]
    assert match([], [], [[0, 0, 10, 10]], [], 0.5).tolist() == []


def test_match_on_a_crowd():
    boxes = [[20 * i, 0, 10, 10] for i in range(1000)]
    assert match(boxes + boxes, np.arange(2000), boxes, [], 0.5).tolist() == [0] * 1000 + [1] * 1000


def test_figures_worked_by_hand(result):
    # By falling score: hit, false, false, false, hit; of three objects.
    assert result.average_precision == pytest.approx((1 + 2 / 5) / 3)
    assert [result.recall_at(count) for count in (0, 2, 3)] == [1 / 3, 1 / 3, 2 / 3]
    assert (result.threshold_at(2), result.threshold_at(3)) == (pytest.approx(0.9), 0.25)
    assert result.recall == 1 / 3
    assert [(miss.xywh, miss.score) for miss in result.misses] == [
        ((100, 100, 60, 60), None),
        ((70, 20, 40, 40), 0.25),
    ]
    assert [alarm.score for alarm in result.false_alarms] == pytest.approx([0.8, 0.7, 0.6])


def test_a_detector_that_finds_nothing(photos, tmp_path):
    result = evaluate(ScriptedDetector([[], [], []]), photos)
    assert (result.average_precision, result.recall_at(10), result.threshold_at(10)) == (0, 0, None)
    assert "3 misses, 0 false alarms" in result.summary()
    assert all(path.is_file() for path in save_sheets(result, tmp_path))


@pytest.mark.parametrize("min_iou", [0.3, 0.5])
def test_recall_equals_the_judges(shared, tmp_path, min_iou):
    """On crowded photos with tied scores, ignored regions and boxes that leave the image."""
    rng = np.random.default_rng(1)
    truths, answers = [], []
    for _ in range(60):
        count = rng.integers(0, 8)
        boxes = np.column_stack([rng.uniform(-40, 220, (count, 2)), rng.uniform(20, 80, (count, 2))]).round(1)
        truths.append(np.column_stack([boxes, rng.random(count) < 0.2]).tolist())
        found = np.vstack([boxes, boxes[::2], rng.uniform(25, 150, (2, 4))])
        found += rng.normal(0, 4, found.shape)
        scores = rng.integers(1, 40, len(found)) / 40
        answers.append(np.column_stack([found, scores]))
    folder, detector = write_photos(tmp_path / "photos", truths), ScriptedDetector(answers)
    counts = list(range(300))
    judge = runpy.run_path(str(shared / "judge.py"))
    expected = judge["recall_at"](
        lambda im: detector.answers[np.asarray(im)[0, 0]], folder, counts, min_iou, True
    )
    result = evaluate(detector, folder, min_iou=min_iou)
    assert {count: round(result.recall_at(count), 3) for count in counts} == expected
    assert len(set(expected.values())) > 20


def test_saved_mistakes_are_training_data(result, tmp_path):
    assert save_mistakes(result, tmp_path / "mistakes") == (
        2,
        2,
    )  # The second find of an object is no negative.
    saved = read_dataset(tmp_path / "mistakes")
    assert saved.problems == []
    assert [photo.boxes[:, 2].tolist() for photo in saved] == [[], [], [60], [40]]
    assert [photo.group for photo in saved] == ["=1+1", "c", "b", "=1+1"]
    assert [len(photo.ignore) for photo in saved] == [2, 0, 0, 1]
    for photo in saved:
        labelled = np.zeros(photo.size[::-1], bool)
        for x, y, w, h in np.vstack([photo.boxes, photo.ignore]).astype(int):
            labelled[y : y + h, x : x + w] = True
        assert np.array_equal(labelled, photo.load() == 255)
    with (tmp_path / "mistakes/boxes.csv").open() as file:
        assert next(csv.DictReader(file))["photo"] == "'=1+1"


def test_nothing_is_overwritten(result, photos, tmp_path):
    before = (photos / "boxes.csv").read_bytes()
    with pytest.raises(FileExistsError, match="not an empty folder"):
        save_mistakes(result, photos)
    assert (photos / "boxes.csv").read_bytes() == before
    save_sheets(result, tmp_path)
    with pytest.raises(FileExistsError, match="--overwrite"):
        save_sheets(result, tmp_path)
    assert len(save_sheets(result, tmp_path, overwrite=True)) == 2


def test_sheets_show_a_red_frame_for_each_mistake(result, tmp_path):
    for path, mistakes in zip(save_sheets(result, tmp_path), (2, 3), strict=True):
        red_columns = (np.asarray(Image.open(path)) == (255, 48, 48)).all(axis=2).any(axis=0)
        assert (np.diff(red_columns.astype(int)) == 1).sum() == mistakes


def test_the_curve_is_drawn(result, tmp_path):
    pytest.importorskip("matplotlib")
    assert "average precision 0.467" in save_curve(result, tmp_path / "new/curve.svg").read_text("utf-8")
    with pytest.raises(ValueError, match="must end in"):
        save_curve(result, tmp_path / "curve")


@pytest.mark.parametrize(
    "option", [{"min_iou": 1}, {"min_iou": np.nan}, {"at": [-1]}, {"threshold": 2}, {"threads": 0}]
)
def test_bad_options_are_refused(photos, option):
    with pytest.raises(ValueError, match=r"must be|cannot be"):
        evaluate(ScriptedDetector(ANSWERS), photos, **option)


@pytest.mark.parametrize("at", ["--at 0 3", "--at 0,3", "--at=0 --at 3"])
def test_the_command(photos, tmp_path, monkeypatch, at):
    monkeypatch.setattr("boostcascade.detector.Detector.load", lambda _: ScriptedDetector(ANSWERS))
    monkeypatch.chdir(tmp_path)
    options = f"{at} --json --sheets report --save-mistakes mistakes".split()
    outcome = CliRunner().invoke(command, ["model", str(photos), *options], catch_exceptions=False)
    figures = json.loads(outcome.stdout)
    assert figures["recall_at"] == {"0": 1 / 3, "3": 2 / 3}
    assert (figures["misses"], figures["false_alarms"]) == (2, 3)
    assert (tmp_path / "report/misses.png").is_file()
    assert len(read_dataset(tmp_path / "mistakes")) == 4


def test_the_command_agrees_with_the_judge_on_colour_photos(shared, tmp_path):
    fddb = shared / "data/fddb"
    header, *rows = (fddb / "boxes.csv").read_text().splitlines()
    names = sorted({row.split(",")[0] for row in rows})[::20]
    kept = [f"{fddb}/{row}" for row in rows if row.split(",")[0] in names]
    (tmp_path / "boxes.csv").write_text("\n".join([header, *kept]))
    arguments = ["face-fast", str(tmp_path), "--at", "0", "2", "5", "30", "--iou", "0.4", "--min-size", "24"]
    judge = [sys.executable, shared / "judge.py", "accuracy", *arguments, "--as-drawn"]
    expected = json.loads(subprocess.run(judge, capture_output=True, check=True).stdout)
    outcome = CliRunner().invoke(command, [*arguments, "--json"], catch_exceptions=False)
    assert {
        count: round(recall, 3) for count, recall in json.loads(outcome.stdout)["recall_at"].items()
    } == expected
    assert expected["30"] > 0.3
