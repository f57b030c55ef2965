import pickle

import boostcascade as bc
import numpy as np
import pytest
from boostcascade import Detections
from boostcascade.demo import PHOTO
from boostcascade.drawing import draw
from boostcascade.video import Tracker


@pytest.fixture
def four():
    xywh = np.array([[10, 20, 30, 40], [0, 0, 5, 5], [7, 8, 9, 10], [1, 2, 3, 4]], np.float32)
    scores, angles = np.array([[0.9, 0.7, 0.5, 0.2], [0, 30, -30, 0]], np.float32)
    return Detections(xywh, scores, angles, np.arange(40, dtype=np.float32).reshape(4, 5, 2))


def test_corners_follow_from_sizes(four):
    assert four.xyxy[0].tolist() == [10, 20, 40, 60]
    assert four.xyxy.dtype == np.float32


@pytest.mark.parametrize(
    ("index", "rows"),
    [
        (1, [1]),
        (-1, [3]),
        (np.int64(2), [2]),
        (slice(1, 3), [1, 2]),
        ([3, 0], [3, 0]),
        (np.array([True, False, True, False]), [0, 2]),
        (np.zeros(4, bool), []),
        ([], []),
    ],
)
def test_a_part_keeps_the_arrays_parallel(four, index, rows):
    part = four[index]
    assert len(part) == len(rows)
    assert part.xyxy.shape == (len(rows), 4)
    for name in ("xywh", "scores", "angles", "landmarks"):
        np.testing.assert_array_equal(getattr(part, name), getattr(four, name)[rows], strict=True)


@pytest.mark.parametrize("index", [4, -5, np.array([True, False])])
def test_a_bad_index_is_an_index_error(four, index):
    with pytest.raises(IndexError):
        four[index]


def test_it_iterates_by_detection_and_is_false_when_empty(four):
    assert [one.angles.tolist() for one in four] == [[0], [30], [-30], [0]]
    assert four and not four[:0]


def test_it_pickles(four):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(four)).landmarks, four.landmarks)


def test_its_repr_is_short(four):
    assert repr(four).startswith("<Detections: 30x40 at (10, 20) score 0.90;")
    assert repr(four).endswith("and 1 more>")
    assert repr(four[:0]) == "<Detections: none>"


def one_box(angle=0, landmarks=None):
    xywh, scores, angles = (np.array([row], np.float32) for row in ([60, 80, 80, 40], 0.9, angle))
    return Detections(xywh, scores, angles, None if landmarks is None else np.array([landmarks], np.float32))


def drawn(detections):
    return np.asarray(draw(np.zeros((200, 200), np.uint8), detections)).any(axis=2)


def test_drawing_outlines_a_box_and_puts_its_score_above():
    marks = drawn(one_box())
    assert marks[120, 60:140].all() and marks[80:120, 140].all() and marks[70, 65]
    assert not marks[84:117, 64:137].any()


def test_drawing_turns_a_box_counter_clockwise():
    marks = drawn(one_box(angle=30))
    # The middle of the right side, 40 from the centre, has risen by 20.
    assert marks[79:82, 134:137].any()
    assert not marks[119:122, 134:137].any()


def test_drawing_marks_landmarks():
    assert drawn(one_box(landmarks=[[90, 100], [110, 95]]))[[100, 95], [90, 110]].all()


def test_drawing_leaves_the_image_alone():
    image = np.full((200, 200, 3), 7, np.uint8)
    assert (np.asarray(draw(image, one_box())) != 7).any()
    assert (image == 7).all()
    np.testing.assert_array_equal(draw(image, one_box()[:0]), image)


def test_to_supervision_carries_every_array():
    supervision = pytest.importorskip("supervision", reason="needs the supervision extra")
    found = Tracker().update(bc.Detector.load().detect(PHOTO), 0)
    converted = found.to_supervision()
    np.testing.assert_array_equal(converted.xyxy, found.xyxy)
    np.testing.assert_array_equal(converted.confidence, found.scores)
    np.testing.assert_array_equal(converted.tracker_id, found.ids)
    np.testing.assert_array_equal(converted["angles"], found.angles)
    assert supervision.BoxAnnotator().annotate(np.zeros((512, 512, 3), np.uint8), converted).any()
    assert len(found[:0].to_supervision()) == 0 and repr(found).startswith("<Detections: #1 ")


def test_the_draw_method_marks_a_copy():
    pixels = bc.load_image(PHOTO)
    drawn = np.asarray(bc.Detector.load().detect(pixels).draw(pixels))
    assert 0 < (drawn != bc.load_image(PHOTO)).mean() < 0.1 and np.array_equal(pixels, bc.load_image(PHOTO))
