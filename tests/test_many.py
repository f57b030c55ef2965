"""`detect_many` on threads, and it and mining on executors."""

import itertools
import multiprocessing
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.parallel import map_in_batches
from PIL import Image
from portraits import is_at, scene
from scenes import QUICK, scenes

CORNERS = [(3 * index, 20) for index in range(40)]


@pytest.fixture(scope="module")
def detector():
    return bc.Detector.load()


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for index, corner in enumerate(CORNERS):
        Image.fromarray(scene(corner)).save(folder / f"{index:02}.jpg")
    return sorted(folder.iterdir())


def rows(results):
    return [np.c_[found.xywh, found.scores, found.angles].tolist() for found in results]


@pytest.mark.parametrize("threads", [None, 1, 5])
def test_results_are_those_of_detect_in_order(detector, paths, threads):
    many = list(detector.detect_many(iter(paths), threads=threads, angles=iter([0, 10])))
    assert all(map(is_at, many, CORNERS))
    assert rows(many) == rows(detector.detect(path, angles=[0, 10]) for path in paths)


def test_an_endless_iterable_is_drawn_only_a_little_ahead(detector):
    counter = itertools.count()
    results = detector.detect_many((scene() for _ in counter), threads=2)
    assert len(list(itertools.islice(results, 5))) == 5
    results.close()
    assert next(counter) <= 5 + 8


def test_an_iterable_may_refill_its_array_or_close_its_images(detector, paths):
    def refilled():
        buffer = scene()
        for corner in CORNERS:
            buffer[...] = scene(corner)[:, :, ::-1]
            yield buffer

    def closed():
        for path in paths:
            with Image.open(path) as image:
                yield image

    expected = rows(detector.detect(scene(corner)) for corner in CORNERS)
    assert rows(detector.detect_many(refilled(), channels="bgr", threads=3)) == expected
    assert rows(detector.detect_many(closed(), channels="bgr", threads=3)) == rows(
        map(detector.detect, paths)
    )


def test_a_bad_image_raises_in_its_turn_or_is_returned(detector, paths):
    images = [paths[0], "gone.jpg", None, paths[1]]
    results = detector.detect_many(images)
    assert is_at(next(results), CORNERS[0])
    with pytest.raises(FileNotFoundError, match=r"gone\.jpg"):
        next(results)
    kinds = [type(result) for result in detector.detect_many(images, return_errors=True)]
    assert kinds == [bc.Detections, FileNotFoundError, TypeError, bc.Detections]


@pytest.mark.parametrize(
    ("images", "options", "error"),
    [
        ("photos/", {}, TypeError),
        (scene(), {}, TypeError),
        ([], {"min_size": 0}, ValueError),
        ([], {"threads": 0}, ValueError),
        ([], {"ahead": 0}, ValueError),
        ([], {"minsize": 40}, TypeError),
    ],
)
def test_bad_arguments_are_refused_at_the_call(detector, images, options, error):
    with pytest.raises(error):
        detector.detect_many(images, return_errors=True, **options)


def test_a_process_pool_gives_the_same_from_another_current_folder(detector, paths, monkeypatch):
    images = [paths[0].name, scene(CORNERS[1]), "gone.jpg", *paths]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        monkeypatch.chdir(paths[0].parent)
        results = list(detector.detect_many(images, executor=pool, return_errors=True))
    assert isinstance(results.pop(2), FileNotFoundError)
    assert rows(results) == rows(map(detector.detect, images[:2] + paths))


@pytest.mark.parametrize("count", [0, 5, 1003])
def test_batches_keep_every_job_and_its_order(count):
    assert list(map_in_batches(str, range(7, 7 + count), 2)) == list(map(str, range(7, 7 + count)))


class Watched(Executor):
    """A cluster's executor that counts its tasks, and may kill a worker while it holds one of them."""

    def __init__(self, client, kill_at):
        client.wait_for_workers(2)
        self.client, self.inner, self.kill_at, self.tasks = client, client.get_executor(), kill_at, 0

    def submit(self, work, /, *arguments):
        self.tasks += 1
        if self.tasks != self.kill_at:
            return self.inner.submit(work, *arguments)
        address, self.victim = self.client.run(os.getpid).popitem()

        def fatal(victim=self.victim):
            if os.getpid() == victim:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
            return work(*arguments)

        return self.client.get_executor(workers=[address], allow_other_workers=True).submit(fatal)

    def check(self):
        assert self.tasks > 2
        if self.kill_at:
            assert self.victim not in self.client.run(os.getpid).values()


@pytest.mark.parametrize("kill_at", [None, 2])
def test_a_dask_cluster_detects_the_same(detector, paths, client, kill_at):
    executor = Watched(client, kill_at)
    assert rows(detector.detect_many(paths * 2, executor=executor)) == rows(detector.detect_many(paths)) * 2
    executor.check()


@pytest.mark.parametrize("kill_at", [None, 2])
def test_a_dask_cluster_mines_the_same_model(client, kill_at):
    data, executor = scenes(20), Watched(client, kill_at)
    options = QUICK | {"rounds": 12}
    alone, shared = (bc.train(data, executor=where, **options) for where in (None, executor))
    assert shared._model.to_bytes() == alone._model.to_bytes()
    executor.check()
