import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade import cv
from boostcascade.training import summarise
from boostcascade.training.cascades import detection_rates, stage_rate
from boostcascade.training.held_out import HeldOut, Outcome
from boostcascade.training.options import checked, resolve
from boostcascade.training.photos import split
from boostcascade.training.run import Run
from PIL import Image
from scenes import POINTS, QUICK, scene, scenes, score


@pytest.fixture(scope="module")
def data():
    return scenes(40)


def file_of(detector):
    return detector._model.to_bytes()


def assert_good(detector, **options):
    recall, false_alarms = score(lambda pixels: detector.detect(pixels).xywh, **options)
    assert recall >= 0.9 and false_alarms <= 4


def test_defaults_give_a_good_detector_that_survives_saving(data, tmp_path, capsys):
    detector = bc.train(data)
    assert_good(detector)
    report = capsys.readouterr().err
    assert all(
        part in report for part in ("80 objects", "stopped because", "Held out: found", "Speed:", "help")
    )
    detector.save(tmp_path / "sign.bcm")
    assert file_of(bc.Detector.load(tmp_path / "sign.bcm")) == file_of(pickle.loads(pickle.dumps(detector)))
    assert detector.card["held_out"]["objects"] == 12 and detector.card["data"]["objects"] == 68


@pytest.mark.parametrize(
    "options",
    [
        {"method": "haar"},
        {"method": "lbp"},
        {"method": "mct"},
        {"learner": "bayes", "rare_below": 0, "positive_trim": 0.1, "rounds": 80},
        {"method": "haar", "learner": "table", "cascade": "soft", "rounds": 80},
        {"preparation": "gamma", "rounds": 80},
        {"preparation": "equalise", "rounds": 80},
    ],
    ids=str,
)
def test_each_method_learns(data, options):
    assert_good(bc.train(data, **QUICK, **options))


def test_the_window_takes_the_shape_of_the_boxes():
    detector = bc.train(scenes(40, aspect=2.0), **QUICK, rounds=80)
    width, height = detector.card["options"]["window"]
    assert 1.8 <= width / height <= 2.2
    assert_good(detector, aspect=2.0)


def test_crops_need_backgrounds_and_then_work(data):
    crops = [
        pixels[round(y) : round(y + h), round(x) : round(x + w)]
        for pixels, boxes in data
        for x, y, w, h in boxes
    ]
    with pytest.raises(bc.DatasetError, match="--backgrounds"):
        bc.train(crops, **QUICK)
    assert_good(
        bc.train(
            crops,
            [pixels for pixels, _ in (scene(seed, count=0) for seed in range(500, 530))],
            **QUICK,
            rounds=120,
        )
    )


def test_unlabelled_objects_do_not_wreck_the_model():
    half_labelled = [(pixels, boxes[: 1 + seed % 2]) for seed, (pixels, boxes) in enumerate(scenes(50))]
    assert_good(bc.train(half_labelled, **QUICK))


def test_refiners_learn_landmarks_from_boxes_csv(data, tmp_path):
    names = ",".join(
        f"{point}_{axis}" for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"
    )
    lines = [f"image,x,y,w,h,{names}"]
    for number, (pixels, boxes) in enumerate(data):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
        lines += [
            ",".join(map(str, [f"{number}.png", *box, *(POINTS * box[2:] + box[:2]).ravel()]))
            for box in boxes
        ]
    (tmp_path / "boxes.csv").write_text("\n".join(lines))
    options = {
        **QUICK,
        "rounds": 2,
        "refiners": 2,
        "refiner_rounds": 30,
        "refiner_width": 16,
        "refiner_context": 2,
    }
    detector = bc.train(tmp_path, **options)
    assert_good(detector)
    assert file_of(detector) == file_of(bc.train(tmp_path, threads=1, **options))
    pixels, boxes = scene(1001, count=1)
    error = detector.detect(pixels).landmarks[0] - (POINTS * boxes[0, 2:] + boxes[0, :2])
    assert np.abs(error).max() < 0.07 * boxes[0, 2]


def test_a_seed_gives_the_same_bytes_on_any_threads_and_instruction_set(data):
    files = [file_of(bc.train(data, **QUICK, rounds=30, threads=threads)) for threads in (1, 3)]
    assert files[0] == files[1] != file_of(bc.train(data, seed=1, **QUICK, rounds=30))
    program = "import sys, boostcascade as bc, scenes as s; "
    program += "sys.stdout.buffer.write(bc.train(s.scenes(40), **s.QUICK, rounds=30)._model.to_bytes())"
    narrowest = "neon" if bc.instruction_set() == "neon" else "baseline"
    environment = {**os.environ, "BOOSTCASCADE_SIMD": narrowest}
    other = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        cwd=Path(__file__).parent,
        capture_output=True,
        check=True,
    )
    assert other.stdout == files[0]


def interrupted(monkeypatch, rounds, /, *arguments, **options):
    """Press Ctrl-C in the middle of a step."""
    calls = iter(range(rounds, -1, -1))

    def after_round(self):
        if next(calls) == 0:
            raise KeyboardInterrupt
        return False

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "_after_round", after_round)
        bc.train(*arguments, **options)


@pytest.mark.parametrize(
    ("stops", "options"),
    [
        ((1, 25), {"rounds": 70}),
        ((12,), {"method": "haar", "wear": 0.8}),
        ((24, 9), {"rounds": 2, "refiners": 1, "refiner_rounds": 30, "refiner_width": 16}),
    ],
    ids=["soft", "staged", "refined"],
)
def test_a_resumed_run_ends_in_the_same_bytes(data, tmp_path, monkeypatch, stops, options):
    path = tmp_path / "sign.bcm"
    for index, rounds in enumerate(stops):
        interrupted(monkeypatch, rounds, data, output=path, resume=index > 0, **QUICK, **options)
    assert bc.Detector.load(path).card["stopped"] == "unfinished"
    bc.train(data, output=path, resume=True, threads=1, **QUICK, **options)
    assert path.read_bytes() == file_of(bc.train(data, **QUICK, **options))
    assert list(tmp_path.iterdir()) == [path]


def test_a_killed_run_leaves_a_model_and_resumes(data, tmp_path):
    path = tmp_path / "sign.bcm"
    options = {**QUICK, "rounds": 250, "patience": 1e9}
    program = (
        f"import boostcascade as bc, scenes as s; bc.train(s.scenes(40), output={str(path)!r}, **{options})"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parent) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert bc.Detector.load(path).card["stopped"] == "unfinished"
    assert file_of(bc.train(data, output=path, resume=True, **options)) == file_of(bc.train(data, **options))


def test_resuming_refuses_changes_and_nothing_is_overwritten(data, tmp_path, monkeypatch):
    path = tmp_path / "sign.bcm"
    interrupted(monkeypatch, 30, data, output=path, **QUICK)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(ValueError, match="photos or their boxes have changed"):
        bc.train(data[1:], output=path, resume=True, **QUICK)
    with pytest.raises(ValueError, match="mirror was True and is now False"):
        bc.train(data, output=path, resume=True, mirror=False, **QUICK)
    with pytest.raises(FileExistsError, match="--resume"):
        bc.train(data, output=path, **QUICK)
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}
    checkpoint = tmp_path / "sign.bcm.checkpoint"
    checkpoint.write_bytes(before[checkpoint][:999])
    with pytest.raises(ValueError, match="damaged"):
        bc.train(data, output=path, resume=True, **QUICK)
    checkpoint.unlink()
    with pytest.raises(FileExistsError, match="--overwrite"):
        bc.train(data, output=path, **QUICK)
    with pytest.raises(FileNotFoundError, match="nothing to resume"):
        bc.train(data, output=path, resume=True, **QUICK)
    assert path.read_bytes() == before[path]


def test_a_time_limit_gives_a_model_and_a_checkpoint(data, tmp_path):
    detector = bc.train(data, output=tmp_path / "sign.bcm", time_limit=1e-3, **QUICK)
    assert detector.card["stopped"] == "time" and "--resume" in summarise(detector.card)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["sign.bcm", "sign.bcm.checkpoint"]
    assert len(detector.detect(data[0][0], threshold=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"round": 5}, "did you mean 'rounds'"),
        ({"rounds": "many"}, "rounds must be a whole number"),
        ({"method": "hog"}, "granular, haar, lbp, mct"),
        ({"window": "24"}, "such as 24x24"),
        ({"method": "lbp", "learner": "bayes"}, "granular or Haar"),
        ({"seed": -1}, "seed"),
        ({"resume": True}, "output"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        bc.train(data, verbose=False, **options)


def test_one_photo_is_too_few(data):
    with pytest.raises(bc.DatasetError, match="at least two photos"):
        bc.train(data[:1], **QUICK)


@pytest.mark.parametrize("method", ["haar", "lbp"])
def test_an_exported_model_runs_alike_in_opencv(data, tmp_path, method):
    cv2 = pytest.importorskip("cv2")
    detector, path = bc.train(data, method=method, **QUICK), str(tmp_path / "sign.xml")
    detector.export(path)
    theirs, ours, native = cv2.CascadeClassifier(path), cv.CascadeClassifier(path), bc.Detector.load(path)
    for pixels, _ in scenes(5, first=900):
        found = [sorted(map(tuple, run.detectMultiScale(pixels, 1.1, 0))) for run in (theirs, ours)]
        assert found[0] == found[1] and found[0]
    recall = score(lambda pixels: detector.detect(pixels, threshold=0).xywh)[0]
    assert score(lambda pixels: theirs.detectMultiScale(pixels, 1.1, 1))[0] >= recall - 0.051
    assert score(lambda pixels: native.detect(pixels, threshold=0).xywh)[0] >= recall - 0.051


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "only Haar and LBP"),
        ({"method": "mct"}, "only Haar and LBP"),
        ({"method": "haar", "learner": "table"}, "tables"),
        ({"method": "lbp", "cascade": "soft", "context": 0}, "soft cascade"),
        ({"method": "haar", "preparation": "gamma"}, "gamma"),
        ({"method": "lbp", "context": 2}, "context=0"),
    ],
)
def test_what_xml_cannot_express_is_refused(data, tmp_path, options, reason):
    detector = bc.train(data, **QUICK, rounds=6, **options)
    with pytest.raises(bc.ModelError, match=reason):
        detector.export(tmp_path / "sign.xml")
    assert not list(tmp_path.iterdir())


def test_loss_schedules_follow_the_papers():
    losses = -np.diff([1, *detection_rates(4, 0.98, -1)])
    assert losses.sum() == pytest.approx(0.02)
    assert losses[1:] / losses[:-1] == pytest.approx([np.exp(-1 / 4)] * 3)
    assert np.diff([1, *detection_rates(4, 0.9, 0)]) == pytest.approx([-0.025] * 4)
    chosen = checked("haar", {"stages": 6, "first_false_positive_rate": 0.4, "false_positive_rate": 4e-6})
    options = resolve(chosen, np.full((9, 2), 24, np.float32), True)
    assert [stage_rate(stage, options) for stage in range(6)] == pytest.approx([0.4] + [0.1] * 5)


def test_whole_groups_are_held_out():
    pixels = np.zeros((9, 9), np.uint8)
    photos = [
        bc.Photo.from_array(pixels, [0, 0, 5, 5] if n < 60 else (), group=str(n // 3)) for n in range(90)
    ]
    training, held = split(photos, 0.2, 1)
    assert not {photo.group for photo in training} & {photo.group for photo in held}
    assert (len(training), sum(len(photo.boxes) for photo in held), len(held)) == (72, 12, 18)


def test_scores_are_calibrated_and_the_threshold_lies_in_the_gap():
    random = np.random.default_rng(0)
    hits, alarms = (np.sort(random.normal(mean, 1, 4000).clip(0.5))[::-1] for mean in (7, 4))
    (centre, _, threshold), cut = Outcome(hits, alarms, 10).scoring(0)
    assert centre == pytest.approx(5.5, abs=0.3) and threshold == pytest.approx(0.5, abs=0.2)
    assert (alarms >= Outcome(hits, alarms, 10).scoring(5)[1]).sum() == 50
    assert 2 <= (alarms >= Outcome(hits, alarms, 10).scoring(0.5)[1]).sum() <= 9
    cut = Outcome(np.array([12.0, 9.0]), np.array([1.0]), 1).scoring(0)[1]
    assert cut == pytest.approx(3)


def test_copies_of_a_file_are_held_out_together(data, tmp_path):
    for name, (pixels, _) in zip("abc", [data[0], data[1], data[0]], strict=True):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    assert [photo.group for photo in bc.read_dataset(tmp_path).with_copies_grouped()] == ["a", "b", "a"]


def test_boxes_too_long_for_any_window_are_refused(data):
    with pytest.raises(ValueError, match="26 times as wide"):
        bc.train([(pixels, [[0, 0, 182, 7]]) for pixels, _ in data], **QUICK)


def test_large_photos_do_not_shrink_the_check():
    huge = [bc.Photo(Path(f"{n}.jpg"), (6000, 4000), np.ones((1, 4)), np.ones((0, 4))) for n in range(150)]
    assert len(HeldOut(huge, None).photos) == 50


def test_branches_need_landmarks(data):
    with pytest.raises(bc.DatasetError, match="landmarks"):
        bc.train(data, **QUICK, refiners=1, branches=2)
