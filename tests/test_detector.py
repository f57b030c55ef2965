"""Detection with the default model, in ways that hold for any good face model."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.demo import PHOTO
from PIL import Image

FACE = np.array([178, 72, 95, 95])
INSTRUCTION_SETS = ("avx512", "avx2", "sse4.2", "baseline", "neon")


@pytest.fixture(scope="module")
def detector():
    return bc.Detector.load()


@pytest.fixture
def photo():
    return bc.load_image(PHOTO)


@pytest.fixture
def large(photo):
    """Big enough to be shared between threads, with sides that suit no vector."""
    return np.tile(photo, (2, 3, 1))[:1001, :1333]


def rows(found):
    return np.column_stack([found.xywh, found.scores, found.angles]).tolist()


def everything(detector, image, **options):
    found = rows(detector.detect(image, threshold=0, **options))
    assert found, "an empty result would equal any other"
    return found


def overlaps(found, box):
    """The intersection over union of each detection with the box."""
    x, y, width, height = box
    near, far = np.maximum(found.xyxy[:, :2], [x, y]), np.minimum(found.xyxy[:, 2:], [x + width, y + height])
    shared = (far - near).clip(0).prod(axis=1)
    return shared / (found.xywh[:, 2:].prod(axis=1) + width * height - shared)


def holds(found, box):
    return bool((overlaps(found, box) > 0.5).any())


def test_the_face_comes_first(detector, photo):
    found = detector.detect(photo, threshold=0)
    assert overlaps(found, FACE)[0] > 0.6
    assert found.scores[0] >= detector.threshold
    assert found.xywh.dtype == found.scores.dtype == found.angles.dtype == np.float32
    assert (np.diff(found.scores) <= 0).all() and 0 <= found.scores[-1] <= found.scores[0] < 1


@pytest.mark.parametrize("threads", [2, 3, 8, None])
def test_any_thread_count_gives_the_same_boxes(detector, large, threads):
    assert everything(detector, large, threads=threads) == everything(detector, large, threads=1)


def test_earlier_calls_leave_no_trace(detector, photo, large):
    small = photo[40:211, 140:313]
    with ThreadPoolExecutor(1) as unused_thread:
        first = unused_thread.submit(everything, detector, small, threads=1).result()
    noise = np.random.default_rng(0).integers(0, 256, (300, 700), np.uint8)
    for other, options in ((large, {}), (noise, {"angles": [45]}), (photo[:30, :30], {"min_size": 12})):
        detector.detect(other, threads=1, **options)
        assert everything(detector, small, threads=1) == first


DETECT_IN_A_NEW_PROCESS = """
import pickle, sys, boostcascade as bc
found = bc.Detector.load().detect(sys.argv[1], threshold=0, min_size=18, angles=[0, 25])
pickle.dump((bc.instruction_set(), found), sys.stdout.buffer)
"""


def run_with(instruction_set):
    return subprocess.run(
        [sys.executable, "-c", DETECT_IN_A_NEW_PROCESS, PHOTO],
        env=os.environ | {"BOOSTCASCADE_SIMD": instruction_set},
        capture_output=True,
    )


def test_every_instruction_set_gives_the_same_boxes(detector):
    refusal = run_with("abacus").stderr.decode().splitlines()[-1]
    assert refusal.startswith('ValueError: BOOSTCASCADE_SIMD is "abacus"')
    available = [name for name in INSTRUCTION_SETS if name in refusal]
    assert bc.instruction_set() in available
    expected = everything(detector, PHOTO, min_size=18, angles=[0, 25])
    for name in available:
        used, found = pickle.loads(run_with(name).stdout)
        assert (used, rows(found)) == (name, expected)


def test_threads_can_share_a_detector(detector, photo, large):
    images = [photo, large, photo[:300, 100:], photo[:, ::-1]] * 4
    expected = [everything(detector, image) for image in images[:4]] * 4
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda image: everything(detector, image), images)) == expected


def test_a_pickled_or_saved_detector_is_the_same(detector, photo, tmp_path):
    detector.save(tmp_path / "copy.bcm")
    for copy in (pickle.loads(pickle.dumps(detector)), bc.Detector.load(tmp_path / "copy.bcm")):
        assert everything(copy, photo) == everything(detector, photo)
        assert (copy.card, copy.threshold) == (detector.card, detector.threshold)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_the_pool_was_used_can_detect(detector, large):
    expected = everything(detector, large, threads=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(everything(detector, large, threads=2) != expected)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


VIEWS = {
    "cropped": lambda photo: photo[3:400, 5:401],
    "every other pixel": lambda photo: photo[::2, ::2],
    "mirrored": lambda photo: photo[:, ::-1],
    "one channel": lambda photo: photo[:, :, 1],
    "column-major": np.asfortranarray,
    "broadcast": lambda photo: np.broadcast_to(photo[:, :, :1], photo.shape),
    "read-only": lambda photo: np.frombuffer(photo.tobytes(), np.uint8).reshape(photo.shape),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_gives_what_its_copy_gives(detector, photo, name):
    view = VIEWS[name](photo)
    copy = np.array(view, order="C")
    assert everything(detector, view) == everything(detector, copy)
    np.testing.assert_array_equal(view, VIEWS[name](bc.load_image(PHOTO)))


@pytest.mark.parametrize("shape", [(0, 0), (0, 50, 3), (50, 0), (1, 1), (2, 3, 4), (1, 5000), (5000, 1, 3)])
@pytest.mark.parametrize("options", [{}, {"min_size": 8, "angles": [0, 45]}])
def test_empty_and_tiny_images_hold_nothing(detector, shape, options):
    found = detector.detect(np.zeros(shape, np.uint8), threshold=0, **options)
    assert (found.xywh.shape, found.xyxy.shape, found.scores.shape) == ((0, 4), (0, 4), (0,))


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_image_holds_nothing(detector, level):
    assert len(detector.detect(np.full((120, 160), level, np.uint8))) == 0


def test_every_form_of_an_image_gives_the_same_boxes(detector, photo):
    expected = everything(detector, photo)
    with Image.open(PHOTO) as opened:
        forms = [PHOTO, str(PHOTO), opened, opened.convert("RGBA"), np.asarray(opened.convert("RGBA"))]
        forms += [photo / 255, photo.astype(np.uint16) * 257, np.asarray(opened.convert("L"))]
        for form in forms:
            assert everything(detector, form) == expected


def test_bgr_reverses_the_colours_of_arrays_only(detector, photo):
    expected = everything(detector, photo)
    bgr = photo[:, :, ::-1]
    assert everything(detector, bgr) == everything(detector, bgr.copy()) != expected
    for form in (bgr, bgr.copy(), np.dstack([bgr, photo[:, :, 0]]), PHOTO):
        assert everything(detector, form, channels="bgr") == expected


def test_a_region_is_a_crop_whose_boxes_are_in_the_images_pixels(detector, photo):
    in_crop = np.array(everything(detector, photo[30:230, 120:340]))
    in_region = everything(detector, photo, region=(120, 30, 220, 200))
    np.testing.assert_allclose(in_region, in_crop + np.array([120, 30, 0, 0, 0, 0]), atol=1e-3)
    assert not holds(detector.detect(photo, region=(0, 256, 512, 256)), FACE)


def test_a_region_is_clipped_to_the_image(detector, photo):
    assert everything(detector, photo, region=(-50, -50, 9999, 9999)) == everything(detector, photo)
    for outside in ((600, 0, 50, 50), (-90, -90, 50, 50), (200, 100, 0, 0)):
        assert len(detector.detect(photo, region=outside, threshold=0)) == 0


@pytest.mark.parametrize("degrees", [45, -45, 90, 180])
def test_angles_find_a_rolled_face_and_say_its_roll(detector, degrees):
    with Image.open(PHOTO) as opened:
        rolled = opened.rotate(degrees, Image.Resampling.BICUBIC, center=tuple(FACE[:2] + FACE[2:] / 2))
    found = detector.detect(rolled, angles=[-90, -45, 0, 45, 90, 180], min_size=60)
    assert overlaps(found, FACE)[0] > 0.5
    # The head itself leans a few degrees to the right.
    assert abs((found.angles[0] + 4 - degrees + 180) % 360 - 180) < 6


def test_angles_may_be_one_number_or_any_iterable(detector, photo):
    expected = everything(detector, photo, angles=[10])
    for angles in (10, np.array([10]), range(10, 11)):
        assert everything(detector, photo, angles=angles) == expected


def test_sizes_bound_the_width_of_boxes(detector, photo):
    found = detector.detect(photo, min_size=70, max_size=130, threshold=0)
    unclipped = found[(found.xyxy[:, 0] > 0) & (found.xyxy[:, 2] < photo.shape[1])]
    assert holds(found, FACE)
    assert (unclipped.xywh[:, 2] > 69.99).all() and (found.xywh[:, 2] < 130.01).all()
    assert not holds(detector.detect(photo, max_size=50, threshold=0), FACE)
    assert not holds(detector.detect(photo, min_size=200, threshold=0), FACE)


def test_a_small_min_size_enlarges_the_image(detector):
    with Image.open(PHOTO) as opened:
        small = opened.reduce(6)
    assert holds(detector.detect(small, min_size=12, threshold=0), FACE / 6)


def test_the_threshold_only_filters(detector, large):
    found = detector.detect(large, threshold=0)
    for threshold in (None, 0.1, float(found.scores[len(found) // 2]), float(found.scores[0]), 1):
        least = detector.threshold if threshold is None else threshold
        assert rows(detector.detect(large, threshold=threshold)) == rows(found[found.scores >= least])


@pytest.mark.parametrize(
    "sides",
    [(182, 0, 512, 512), (0, 76, 512, 512), (0, 0, 269, 512), (0, 0, 512, 163), (178, 72, 273, 167)],
    ids=["left", "top", "right", "bottom", "all"],
)
def test_a_face_at_the_edge_is_found_and_clipped(detector, photo, sides):
    left, top, right, bottom = sides
    found = detector.detect(photo[top:bottom, left:right])
    assert holds(found, FACE - [left, top, 0, 0])
    assert (found.xyxy >= 0).all()
    assert (found.xyxy[:, 2:] <= np.array([right - left, bottom - top]) + 1e-3).all()


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [
        (None, TypeError, "None"),
        (b"bytes", TypeError, "bytes"),
        (np.zeros(10, np.uint8), ValueError, r"\(10,\)"),
        (np.zeros((9, 9, 2), np.uint8), ValueError, r"\(9, 9, 2\)"),
        (np.zeros((3, 50, 50), np.uint8), ValueError, "channels last"),
        (np.zeros((1, 9, 9, 3), np.uint8), ValueError, "shape"),
        (np.full((9, 9), 200.0), ValueError, "from 0 to 1"),
        ("no-such-photo.jpg", FileNotFoundError, "no-such-photo.jpg"),
        (__file__, OSError, "not an image"),
    ],
)
def test_a_bad_image_is_refused_with_the_cause(detector, image, error, cause):
    with pytest.raises(error, match=cause):
        detector.detect(image)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("min_size", [0, -5, np.nan, np.inf]),
        ("max_size", [1, np.nan]),
        ("threshold", [-0.1, 1.5, np.nan]),
        ("angles", [[np.nan], range(1000)]),
        ("region", [(0, 0, -1, 5), (np.nan, 0, 5, 5)]),
        ("channels", ["hsv"]),
        ("threads", [0, -1]),
    ],
)
def test_a_bad_option_is_refused_by_name(detector, photo, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            detector.detect(photo, **{name: value})


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.bcm"):
        bc.Detector.load(tmp_path / "gone.bcm")
    with pytest.raises(FileNotFoundError, match=r"face-fats.*face-fast"):
        bc.Detector.load("face-fats")


DAMAGE = {
    "empty": lambda good: b"",
    "cut short": lambda good: good[:-1],
    "only its start": lambda good: good[:9],
    "a flipped bit": lambda good: good[:500] + bytes([good[500] ^ 1]) + good[501:],
    "sent as text": lambda good: good.replace(b"\r\n", b"\n"),
    "a photo": lambda good: PHOTO.read_bytes(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused(detector, tmp_path, damage):
    file = tmp_path / "broken.bcm"
    detector.save(file)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    with pytest.raises(bc.ModelError, match=r"broken\.bcm.*(empty|damaged|boostcascade model)"):
        bc.Detector.load(file)
