"""Depth frames in, heads out: units, holes, files, the command line and the bundled model."""

import json
import pickle
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.cli import main
from click.testing import CliRunner
from depth_figures import FOCAL, scene
from PIL import Image

HEADS = [(80, 70, 1500), (230, 90, 3000)]


@pytest.fixture(scope="module")
def detector():
    return bc.DepthDetector.load("depth-face")


@pytest.fixture(scope="module")
def frame():
    return scene(HEADS)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def left_to_right(found):
    return found[np.argsort(found.xywh[:, 0])]


def test_heads_have_their_size_distance_and_position(detector, frame):
    found = left_to_right(detector.detect(frame, focal_px=FOCAL))
    u, v, z = np.array(HEADS).T / [[1], [1], [1000]]
    assert found.distances == pytest.approx(z, abs=0.03)
    assert found.xywh[:, 2] == pytest.approx(0.2 * FOCAL / z, rel=0.1)
    assert found.positions == pytest.approx(np.c_[(u - 160) * z / FOCAL, (v - 120) * z / FOCAL, z], abs=0.05)
    moved = left_to_right(detector.detect(frame, focal_px=FOCAL, principal_point=(170, 120)))
    assert moved.positions[:, 0] == pytest.approx(
        found.positions[:, 0] - 10 * found.distances / FOCAL, abs=1e-5
    )
    assert found.image_size == (320, 240)
    assert found[1].positions.shape == (1, 3) and found[[False, False]].distances.shape == (0,)


def test_distances_bound_the_search(detector, frame):
    assert detector.detect(frame, focal_px=FOCAL, min_distance=2).distances == pytest.approx([3], abs=0.03)
    assert detector.detect(frame, focal_px=FOCAL, max_distance=2).distances == pytest.approx([1.5], abs=0.03)


def test_another_camera_needs_only_its_focal_length(detector, frame):
    found = left_to_right(detector.detect(frame.repeat(2, 0).repeat(2, 1), focal_px=2 * FOCAL))
    assert found.positions == pytest.approx(
        left_to_right(detector.detect(frame, focal_px=FOCAL)).positions, abs=0.03
    )


def test_every_unit_and_spelling_of_a_hole_gives_the_same_heads(detector, frame):
    holes = np.random.default_rng(0).random(frame.shape) < 0.1
    holed = np.where(holes, 0, frame).astype(np.uint16)
    expected = detector.detect(holed, focal_px=FOCAL)
    assert len(expected) == 2
    for depth, unit in [
        (np.where(holes, 65535, frame).astype(">u2"), None),
        (np.where(holes, np.nan, frame / 1000), None),
        (np.where(holes, np.inf, frame / 10).astype(np.float32), "cm"),
        (np.ma.masked_array(frame, holes), "mm"),
        (holed * np.uint16(5), 0.0002),
        (np.asfortranarray(holed.astype(np.int32))[:, :, None], None),
        (Image.fromarray(holed), None),
    ]:
        found = pickle.loads(pickle.dumps(detector)).detect(depth, focal_px=FOCAL, unit=unit)
        assert np.array_equal(found.xywh, expected.xywh) and np.array_equal(found.scores, expected.scores)


def test_holes_along_its_edge_do_not_hide_a_head(detector, frame):
    steps = [
        np.abs(np.roll(frame, shift, axis).astype(int) - frame) > 300 for shift in (-1, 2) for axis in (0, 1)
    ]
    found = left_to_right(detector.detect(np.where(np.any(steps, axis=0), 0, frame), focal_px=FOCAL))
    assert found.distances == pytest.approx([1.5, 3], abs=0.03)


def test_a_head_against_a_wall_is_found(detector):
    found = detector.detect(scene([(160, 80, 2000)], wall=2200), focal_px=FOCAL)
    assert found.distances == pytest.approx([2], abs=0.03)


@pytest.mark.parametrize("shape", [(0, 0), (0, 9), (1, 1), (3, 500), (240, 320)])
@pytest.mark.parametrize("value", [0, 2000])
def test_nothing_and_a_wall_hold_no_heads(detector, shape, value):
    found = detector.detect(np.full(shape, value, np.uint16), focal_px=FOCAL)
    assert found.xywh.shape == (0, 4) and found.positions.shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda frame: (frame >> 5).astype(np.uint8), {}, "8-bit picture"),
        (lambda frame: frame >> 5, {}, "cannot be in millimetres"),
        (lambda frame: np.zeros((*frame.shape, 3), np.uint8), {}, "colour-mapped"),
        (lambda frame: Image.new("P", (9, 9)), {}, "colour-mapped"),
        (lambda frame: frame.astype(float), {}, "cannot be in metres"),
        (lambda frame: frame / -1000, {}, "negative"),
        (lambda frame: frame.ravel(), {}, "shape"),
        (np.copy, {"unit": "feet"}, "unit must be"),
        (np.copy, {"focal_px": None}, "needs focal_px"),
        (np.copy, {"focal_px": 3.6}, "in pixels"),
        (np.copy, {"min_distance": 3, "max_distance": 2}, "at most max_distance"),
        (np.copy, {"threshold": 2}, "from 0 to 1"),
    ],
)
def test_what_cannot_be_depth_is_refused_with_the_reason(detector, frame, change, options, reason):
    with pytest.raises(ValueError, match=reason):
        detector.detect(change(frame), **{"focal_px": FOCAL, **options})


def test_the_wrong_class_names_the_right_one():
    with pytest.raises(bc.ModelError, match="as a DepthDetector"):
        bc.Detector.load("depth-face")
    with pytest.raises(bc.ModelError, match="as a Detector"):
        bc.DepthDetector.load("face-fast")


def test_every_file_format_keeps_its_values(frame, tmp_path):
    for name in ("a.png", "a.tif", "a.pgm"):
        Image.fromarray(frame).save(tmp_path / name)
    np.save(tmp_path / "a.npy", frame)
    (tmp_path / "short.pgm").write_bytes(b"P5 320 240 8191\n" + frame.astype(">u2").tobytes())
    assert all(np.array_equal(bc.load_depth(file), frame) for file in tmp_path.iterdir())
    Image.fromarray(frame / np.float32(1000)).save(tmp_path / "metres.tiff")
    assert bc.load_depth(tmp_path / "metres.tiff") == pytest.approx(frame / 1000)


def test_detect_prints_and_draws_and_goes_on_past_a_bad_file(detector, frame, tmp_path):
    np.save(tmp_path / "good.npy", frame)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:500])
    result = run("detect", tmp_path, "--focal-px", FOCAL, "--json", "--draw", tmp_path / "out")
    assert result.exit_code == 1 and "cut.npy: not a whole .npy file" in result.output
    [line] = [json.loads(line) for line in result.output.splitlines() if line.startswith("{")]
    positions = [head["position"] for head in line["detections"]]
    assert np.array_equal(np.float32(positions), detector.detect(frame, focal_px=FOCAL).positions)
    picture = np.array(Image.open(tmp_path / "out/good.npy.png"), int)
    assert picture[150, 80].sum() > picture[150, 230].sum() > picture[230, 160].sum()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--model", "depth-face"], "needs --focal-px"),
        (["--focal-px", 300, "--angles", 30], "--angles does not apply"),
        (["--focal-px", 300, "--model", "face-fast"], "for pictures"),
    ],
)
def test_detect_refuses_options_that_do_not_fit(arguments, reason):
    result = run("detect", "frame.png", *arguments)
    assert result.exit_code != 0 and reason in result.output


def test_inspect_counts_survivors_in_a_frame(frame, tmp_path):
    np.save(tmp_path / "a.npy", frame)
    facts = json.loads(
        run("inspect", "depth-face", "--json", "--photo", tmp_path / "a.npy", "--focal-px", FOCAL).output
    )
    assert facts["features"] == "depth-difference" and facts["clearance_metres"] == 0.08
    assert 0 < facts["second_look"] < facts["weak_classifiers"]
    assert 0 < facts["survivors"]["left"][-1] < facts["survivors"]["windows"] / 20


def test_the_bundled_model_on_the_test_sets(detector, shared: Path):
    standing = bc.evaluate(detector, shared / "data/depth/standing_test")
    assert standing.recall >= 0.99 and len(standing.false_alarms) <= 0.01 * standing.objects
    assert bc.evaluate(detector, shared / "data/depth/classroom_test").recall >= 0.93
    rooms = (shared / "data/depth/empty_test").iterdir()
    assert sum(len(detector.detect(room, focal_px=288)) for room in rooms) == 2  # As the manual says.
