"""heads.csv, and training and evaluation on depth frames."""

import json

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.cli import main
from boostcascade.datasets.heads_csv import read_depth_dataset
from boostcascade.training.run import Run
from click.testing import CliRunner
from depth_figures import FOCAL, scene
from PIL import Image

QUICK = {
    "positives": 400,
    "negatives": 400,
    "search_samples": 256,
    "candidates": 100,
    "mining_windows": 2_000_000,
}


def labelled(count, seed):
    random = np.random.default_rng(seed)
    for _ in range(count):
        head = random.uniform([60, 50, 1500], [140, 120, 3000]).round()
        ball = random.uniform([220, 30, 1500, 50], [300, 200, 3500, 250])
        noise = random.integers(0, 12, (240, 320), np.uint16)
        yield scene([head], [ball], random.uniform(3400, 5000)) + noise, head


def photos(count, seed):
    return [bc.DepthPhoto.from_depth(frame, [head], focal_px=FOCAL) for frame, head in labelled(count, seed)]


@pytest.fixture(scope="module")
def training():
    return photos(40, 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Labels with each head's radius, and no focal length."""
    folder = tmp_path_factory.mktemp("frames")
    rows = ["image,u,v,depth_mm,radius_px"]
    for index, (frame, (u, v, depth)) in enumerate(labelled(30, 2)):
        Image.fromarray(frame).save(folder / f"{index}.png", compress_level=1)
        rows.append(f"{index}.png,{u},{v},{depth},{100 * FOCAL / depth:.2f}")
    (folder / "heads.csv").write_text("\n".join(rows))
    return folder


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("method", "options"),
    [("depth", {"rounds": 12}), ("imct", {"stage_sizes": "1-2-1"}), ("mct", {"stage_sizes": "5-10-20"})],
)
def test_each_method_finds_unseen_heads(training, method, options):
    result = bc.evaluate(bc.train(training, method=method, verbose=False, **QUICK, **options), photos(20, 1))
    assert result.recall >= 0.9 and result.recall_at(1) >= 0.9


@pytest.mark.parametrize(("below", "has_one"), [(0, False), (0.5, True)])
def test_the_second_look_begins_once_few_windows_are_left(training, below, has_one):
    detector = bc.train_depth(training, rounds=12, second_look_below=below, verbose=False, **QUICK)
    assert (detector._model.second_look > 0) == has_one
    assert bc.evaluate(detector, photos(20, 1)).recall_at(1) >= 0.9


def test_only_the_last_classifier_of_a_given_stage_rejects(training):
    detector = bc.train_depth(training, method="mct", stage_sizes="2-3", verbose=False, **QUICK)
    rejects = [threshold > bc._native.NO_THRESHOLD for _, _, threshold in detector._model.weaks()]
    assert rejects == [False, True, False, False, True]


def test_an_interrupted_run_resumes_to_the_same_bytes_on_other_threads(training, tmp_path, monkeypatch):
    options = {"rounds": 30, "second_look_below": 0.5, "verbose": False, **QUICK}
    bc.train_depth(training, output=tmp_path / "whole.bcm", threads=1, **options)
    step = Run.step

    def interrupted(self):
        if self.state.model.second_look:
            raise KeyboardInterrupt
        return step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "step", interrupted)
        bc.train_depth(training, output=tmp_path / "broken.bcm", **options)
    bc.train_depth(training, output=tmp_path / "broken.bcm", resume=True, threads=3, **options)
    assert (tmp_path / "broken.bcm").read_bytes() == (tmp_path / "whole.bcm").read_bytes()


def test_radii_give_a_polynomial_that_needs_no_focal_length(folder, tmp_path):
    settings = [
        word for name, value in {**QUICK, "rounds": 10}.items() for word in ("--set", f"{name}={value}")
    ]
    assert "Held out: found" in run("train", folder, "-o", tmp_path / "m.bcm", *settings).output
    found = bc.DepthDetector.load(tmp_path / "m.bcm").detect(scene([(100, 80, 2000)]))
    assert found.positions is None and found.distances == pytest.approx([2], abs=0.03)
    assert found.xywh[0] == pytest.approx([85.5, 65.5, 29, 29], abs=3)
    assert "a hit needs a centre within 12 cm" in run("evaluate", tmp_path / "m.bcm", folder).output
    assert bc.evaluate(bc.DepthDetector.load(tmp_path / "m.bcm"), folder).recall_at(1) >= 0.9


def test_a_hit_is_centred_within_twelve_centimetres():
    detector, frame = bc.DepthDetector.load(), scene([(100, 80, 2900)])
    x, y, side, _ = detector.detect(frame, focal_px=FOCAL).xywh[0]

    def recall(pixels_off):  # A pixel is a centimetre.
        label = (x + side / 2 + 0.6 * pixels_off, y + side / 2 + 0.8 * pixels_off, 2900)
        return bc.evaluate(detector, [bc.DepthPhoto.from_depth(frame, [label], focal_px=FOCAL)]).recall

    assert (recall(11.8), recall(12.2)) == (1, 0)


def test_mistakes_are_saved_as_frames_that_read_back(tmp_path):
    np.save(tmp_path / "a.npy", scene([(100, 80, 2000)]) / 1000)
    rows = "image,u,v,depth_mm,focal_px,ignore\na.npy,250,50,4200,290,0\na.npy,30,200,2900,290,1\n"
    (tmp_path / "heads.csv").write_text(rows)
    out = tmp_path.with_name("mistakes")
    result = run(
        "evaluate", "depth-face", tmp_path, "--json", "--save-mistakes", out, "--sheets", tmp_path / "s"
    )
    figures, _ = json.JSONDecoder().raw_decode(result.output[result.output.index("{") :])
    assert (figures["misses"], figures["false_alarms"]) == (1, 1)
    [before], [after] = read_depth_dataset(tmp_path), read_depth_dataset(out)
    assert np.array_equal(before.frame().millimetres(), after.depths())
    assert after.boxes == pytest.approx(before.boxes) and after.ignore == pytest.approx(before.ignore)


def test_a_spreadsheets_table_reads_like_a_clean_one(folder, tmp_path):
    text = (
        f"\ufeffMy labels\r\nImage;U;V;Depth mm;Focal px;Person\r\n{folder}/0.png;100,5;80;2000;290;Ann\r\n"
    )
    (tmp_path / "heads.csv").write_bytes(f"{text}{folder}/1.png;;;;290;\r\n".encode())
    head, empty = read_depth_dataset(tmp_path)
    assert head.boxes.tolist() == [[86, 65.5, 29, 29]] and head.group == "person:Ann"
    assert (len(empty.boxes), empty.focal_px) == (0, 290)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1.png,abc,80,2000,290", "u is 'abc'"),
        ("1.png,100,80,,290", "depth_mm is missing"),
        ("1.png,100,80,2.0,290", "must be millimetres"),
        ("1.png,100,80,2000,", "needs focal_px"),
        ("1.png,500,80,2000,290", "outside the 320x240 frame"),
        ("gone.png,100,80,2000,290", "not found"),
    ],
)
def test_a_bad_row_is_named_and_its_frame_left_out(folder, tmp_path, row, problem):
    (tmp_path / "heads.csv").write_text(
        f"image,u,v,depth_mm,focal_px\n{folder}/0.png,9,9,2000,290\n{folder}/{row}\n"
    )
    dataset = read_depth_dataset(tmp_path)
    assert len(dataset) == 1 and "heads.csv:3: " in dataset.problems[0] and problem in dataset.problems[0]


def test_what_does_not_fit_depth_is_refused(training, folder):
    with pytest.raises(ValueError, match="no training option 'window'"):
        bc.train(training, window="24x24")
    with pytest.raises(ValueError, match="one of depth, imct, mct"):
        bc.train(training, method="haar")
    with pytest.raises(ValueError, match="needs features=depth-difference"):
        bc.train(training, method="mct", second_look_below=0.01)
    with pytest.raises(bc.DatasetError, match="focal length is not known"):
        bc.train(training, [np.full((50, 50), 2000, np.uint16)])
    with pytest.raises(bc.DatasetError, match="need a depth model"):
        bc.evaluate(bc.Detector.load("face-fast"), folder)
