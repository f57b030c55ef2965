"""`train`: checks the data, drives a run and keeps its files."""

from __future__ import annotations

import math
import os
import sys
import time
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from boostcascade import _native
from boostcascade.datasets import DataInput, Dataset, DatasetError, Photo, read_backgrounds, read_dataset
from boostcascade.datasets.heads_csv import is_depth_data
from boostcascade.detector import Detector
from boostcascade.parallel import thread_pool
from boostcascade.training import options as settings
from boostcascade.training.output import Output
from boostcascade.training.phases import plan
from boostcascade.training.photos import Pixels
from boostcascade.training.run import Run
from boostcascade.training.state import State
from boostcascade.training.summary import finished_model, summarise


def train(
    data: DataInput,
    backgrounds: DataInput | None = None,
    method: str = "granular",
    seed: int = 0,
    *,
    label: str | int | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    verbose: bool = True,
    **options: Any,
) -> Detector:
    """Train a detector. The same data, options and seed give the same model on any number of threads.

    Depth frames with a heads.csv give a `DepthDetector`; `train_depth` says so in its type.

    Args:
        data: Annotated photos or crops: a folder, an annotation file, arrays, or a list of those.
        backgrounds: Photos without objects. Crops need them; other data gains from them.
        method: "granular", "haar", "lbp" or "mct".
        seed: Decides every random choice.
        label: The class to detect, where the annotations have several.
        output: A file to keep the model in as it grows, with a checkpoint beside it until it is done.
        resume: Go on from the checkpoint of `output`.
        overwrite: Allow `output` to replace an existing model.
        time_limit: Seconds after which to stop with the model so far.
        threads: The most threads to use; by default one per core.
        executor: Where to mine negatives, such as Dask's `client.get_executor()`. The model is the same.
        verbose: Report on standard error: the data's problems, progress and a summary.
        options: The fields of `boostcascade.training.Options`.
    """
    medium, method = medium_for(data, method)
    if executor is not None and medium.pixels_type is not Pixels:
        raise ValueError("depth frames are mined on this machine only; leave out `executor`")
    arguments = (label, output, resume, overwrite, time_limit, threads, verbose)
    detector: Detector = train_on(medium, data, backgrounds, method, seed, *arguments, options, executor)
    return detector


class Medium:
    """All that depends on the kind of image. This one is for pictures."""

    options_type, pixels_type, run_type = settings.Options, Pixels, Run

    def read(
        self, data: DataInput, backgrounds: DataInput | None, label: str | int | None, chosen: dict[str, Any]
    ) -> Dataset:
        return _read(data, backgrounds, label, chosen.get("window"))

    def resolve(self, chosen: dict[str, Any], dataset: Dataset) -> settings.Options:
        return _resolve(chosen, dataset)

    def untrained(self, options: settings.Options, dataset: Dataset) -> _native.Model:
        return _untrained(options)

    def detector(self, model: _native.Model) -> Any:
        return Detector(model)

    def detect_arguments(self, photo: Photo) -> tuple[NDArray[Any], dict[str, Any]]:
        return photo.load(), {}


def medium_for(data: DataInput, method: str) -> tuple[Medium, str]:
    """The medium that the data or the method asks for, and the method there."""
    if method not in ("depth", "imct") and not is_depth_data(data):
        return Medium(), method
    from boostcascade.depth.training import Depth

    return Depth(), "depth" if method == "granular" else method


def train_on(
    medium: Medium,
    data: DataInput,
    backgrounds: DataInput | None,
    method: str,
    seed: int,
    label: str | int | None,
    output: str | os.PathLike[str] | None,
    resume: bool,
    overwrite: bool,
    time_limit: float | None,
    threads: int | None,
    verbose: bool,
    options: dict[str, Any],
    executor: Executor | None = None,
) -> Any:
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    chosen = settings.checked(method, options, medium.options_type)
    _check_arguments(seed, time_limit, threads, resume and output is None)
    files = None if output is None else Output(Path(output), resume, overwrite)
    dataset = medium.read(data, backgrounds, label, chosen)
    if verbose:
        print(dataset.summary(), file=sys.stderr)
    resolved = medium.resolve(chosen, dataset)
    blank = medium.untrained(resolved, dataset)
    facts = {
        "version": _native.__version__,
        "method": method,
        "seed": int(seed),
        "options": resolved.as_dict(),
    }
    fingerprint, dataset = dataset.fingerprint(), dataset.with_copies_grouped()
    state = State.at_start(blank)
    if files:
        identity = {
            "data": fingerprint,
            "version": _native.__version__,
            "seed": int(seed),
            **resolved.as_dict(),
        }
        state = files.start(identity, type(blank)) or state
    phases = plan(resolved, dataset)
    workers = threads or os.cpu_count() or 1
    bar = tqdm(
        total=sum(phase.options.rounds for phase in phases),
        initial=sum(phase.options.rounds for phase in phases[: state.model.refiners])
        + state.model.weak_count,
        desc="training",
        unit=" rounds",
        bar_format="{desc}: {bar} {n} of at most {total} rounds, {elapsed} gone, at most {remaining} left",
        smoothing=0.02,
        leave=False,
        disable=None if verbose else True,
    )
    with thread_pool(workers) as pool, bar:
        pixels = medium.pixels_type(blank, pool, workers)
        pixels.cluster = executor
        while True:
            phase = phases[state.model.refiners]
            run = medium.run_type(dataset, state, phase, seed, threads or 0, pixels, deadline, bar.update)
            facts["data"] = {**run.counts, "fingerprint": fingerprint}
            reason = _complete(run, files, facts)
            if phase is phases[-1] or reason == "time":
                break
            model = run.closed_branch() if phase.is_decisive else run.closed_model()
            state = State.at_start(phases[model.refiners + 1].added_to(model))
            del run  # Its working set is as large as the next one.
        model = finished_model(run.result(), reason, facts)
    detector = medium.detector(model)
    if files:
        files.finish(model, run.state if reason == "time" else None)
    if verbose:
        print(summarise(detector.card), _speed(medium, detector, run), sep="\n", file=sys.stderr)
    return detector


def _complete(run: Run, files: Output | None, facts: dict[str, Any]) -> str:
    """Step a run to its end, saving it now and then and when interrupted. Returns why it ended."""
    try:
        while (reason := run.step()) is None:
            if files and files.is_due():
                files.keep(run, facts)
    except KeyboardInterrupt:
        if files:
            files.keep(run, facts, in_a_hurry=True)  # A first check can take seconds.
        raise
    return reason


def _check_arguments(seed: int, time_limit: float | None, threads: int | None, resumes_nothing: bool) -> None:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    if time_limit is not None and not time_limit > 0:
        raise ValueError(f"time_limit must be more than 0 seconds, not {time_limit}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if resumes_nothing:
        raise ValueError("resume needs `output`, the model file of the run to go on with")


def _read(
    data: DataInput, backgrounds: DataInput | None, label: str | int | None, window: tuple[int, int] | None
) -> Dataset:
    dataset = read_dataset(data, label=label, window=window)
    if backgrounds is not None:
        dataset = Dataset.join([dataset, read_backgrounds(backgrounds, window=window)])
    if not any(len(photo.boxes) for photo in dataset):
        raise DatasetError(f"there are no objects to learn from. {dataset.summary()}")
    if all(photo.is_crop for photo in dataset):
        raise DatasetError(
            "the images have no annotations, so they were taken as crops, which hold no negatives; "
            "give photos without objects with --backgrounds (in Python, `backgrounds=`)"
        )
    return dataset


def _resolve(chosen: dict[str, Any], dataset: Dataset) -> settings.Options:
    sizes = np.concatenate([photo.boxes[:, 2:] for photo in dataset])
    return settings.resolve(chosen, sizes, 2 * sum(photo.is_crop for photo in dataset) < len(sizes))


def _untrained(options: settings.Options) -> _native.Model:
    width, height = options.window
    seen = (width + 2 * options.context, height + 2 * options.context)
    # Trained on turns of 20 degrees, a model covers the gaps between eight scans.
    roll_step = 45 if options.rotation >= 20 and options.refiners else 0
    return _native.Model.untrained(
        options.features,
        seen,
        options.window,
        options.min_size,
        options.scale_step,
        roll_step,
        options.preparation,
    )


def _speed(medium: Medium, detector: Detector, run: Run) -> str:
    photo = max(
        run.held_out.photos[:50], key=lambda photo: (not photo.is_crop, photo.size[0] * photo.size[1])
    )
    (pixels, arguments), seconds = medium.detect_arguments(photo), math.inf
    for _ in range(2):
        start = time.perf_counter()
        detector.detect(pixels, threads=1, **arguments)
        seconds = min(seconds, time.perf_counter() - start)
    width, height = photo.size
    return f"Speed: {1000 * seconds:.2f} ms for a held-out photo of {width}x{height}, on one thread."
