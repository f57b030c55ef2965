"""The tracker and redaction's timeline, on boxes given by the tests."""

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.redaction.timeline import Timeline
from boostcascade.video import Tracker


def boxes(*corners, score=0.9):
    xywh = np.float32([[x, y, 50, 50] for x, y in corners]).reshape(-1, 4)
    count = len(corners)
    return bc.Detections(xywh, np.full(count, score, "f"), np.zeros(count, "f"), image_size=(1000, 500))


def follow(frames, rate=30, **options):
    tracker = Tracker(**options)
    return [tracker.update(found, index / rate) for index, found in enumerate(frames)]


def test_a_resting_box_is_steadied_and_a_moving_one_does_not_lag():
    noise = np.random.default_rng(0).normal(0, 2, (200, 2))
    for speed in (0, 4):
        truth = np.c_[100 + speed * np.arange(200), np.full(200, 100)]
        tracked = np.array([found.xywh[0, :2] for found in follow(boxes(at) for at in truth + noise)])
        assert (tracked - truth)[20:].std() < 0.8 * noise.std()
        assert abs((tracked - truth)[20:].mean()) < 0.5


def test_objects_that_cross_keep_their_ids():
    frames = [boxes(*[(10 * step, 100), (400 - 10 * step, 110)][:: (-1) ** step]) for step in range(41)]
    last = follow(frames)[-1]
    assert dict(zip(last.ids, last.xywh[:, 0].round(-1), strict=True)) == {1: 400, 2: 0}


def test_a_short_gap_is_bridged_along_the_way_and_a_long_one_is_not():
    seen = [step < 15 or 22 <= step < 30 or step >= 60 for step in range(61)]
    tracked = follow(boxes((5 * step, 100)) if is_seen else boxes() for step, is_seen in enumerate(seen))
    assert [found.ids.tolist() for found in tracked[:30]] == [[1]] * 30
    assert [found.bridged[0] for found in tracked[:30]] == [not is_seen for is_seen in seen[:30]]
    assert tracked[21].xywh[0, 0] == pytest.approx(105, abs=5)
    assert len(tracked[50]) == 0 and tracked[60].ids.tolist() == [2]


def test_a_single_false_alarm_does_not_linger():
    assert [len(found) for found in follow([boxes((9, 9)), boxes(), boxes()])] == [1, 0, 0]


def test_frames_that_are_far_apart_or_not_searched_keep_the_id():
    assert [found.ids.tolist() for found in follow([boxes((9, 9))] * 3, rate=0.1)] == [[1]] * 3
    assert {found.ids[0] for found in follow([boxes((9, 9)), *[None] * 40] * 2)} == {1}


def test_a_carried_box_is_clipped_and_goes_when_it_has_left():
    tracked = follow([boxes((750 + 20 * step, 0)) for step in range(10)] + [boxes()] * 10)
    assert max(found.xyxy[:, 2].max(initial=0) for found in tracked) == 1000 and len(tracked[-1]) == 0


def covers(frames, rate=30):
    return list(Timeline(0.1, 0.5).covers((index / rate, found) for index, found in enumerate(frames)))


def holds(cover, x, y):
    return bool(((cover[:, :2] <= (x, y)) & (cover[:, 2:] >= (x + 50, y + 50))).all(axis=1).any())


def test_covers_reach_before_after_and_between_sightings():
    seen = [40 <= step < 50 or 75 <= step < 85 for step in range(130)]
    covered = covers(boxes((5 * step, 100)) if is_seen else boxes() for step, is_seen in enumerate(seen))
    assert len(covered) == 130
    assert all(holds(covered[step], 5 * step, 100) for step in range(26, 99))
    assert not any(map(len, covered[:24] + covered[101:]))


@pytest.mark.parametrize(("rate", "score", "frames"), [(30, 0.2, 7), (30, 0.9, 31), (0.1, 0.2, 3)])
def test_a_doubtful_sighting_reaches_less_far_but_always_its_neighbours(rate, score, frames):
    covered = covers([boxes()] * 50 + [boxes((9, 9), score=score)] + [boxes()] * 50, rate)
    assert sum(holds(cover, 9, 9) for cover in covered) == frames
