"""What the training loop needs to know to run on depth frames.

The loop is typed for pictures. The depth model, frame and pool have the same methods as theirs, and
are cast to them here and nowhere else.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.datasets import DataInput, Dataset, DatasetError, Photo
from boostcascade.datasets.heads_csv import DepthPhoto, read_depth_dataset
from boostcascade.depth import options as settings
from boostcascade.depth.detector import DepthDetector
from boostcascade.depth.options import DepthOptions
from boostcascade.depth.sizing import head_radius, size_polynomial
from boostcascade.evaluation.matching import nearness
from boostcascade.training.api import Medium, train_on
from boostcascade.training.cascades import Grower
from boostcascade.training.held_out import HeldOut
from boostcascade.training.options import Options
from boostcascade.training.photos import Pixels
from boostcascade.training.run import Run
from boostcascade.training.state import State


def train_depth(
    data: DataInput,
    backgrounds: DataInput | None = None,
    method: str = "depth",
    seed: int = 0,
    *,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    verbose: bool = True,
    **options: Any,
) -> DepthDetector:
    """Train on depth frames, as `train` does on photos.

    Args:
        data: A heads.csv or its folder, `DepthPhoto` objects, or a list of those.
        backgrounds: Frames without people.
        method: "depth", or the paper's "imct" or "mct".
        options: The fields of `boostcascade.depth.options.DepthOptions`.
    """
    arguments = (None, output, resume, overwrite, time_limit, threads, verbose)
    return cast(DepthDetector, train_on(Depth(), data, backgrounds, method, seed, *arguments, options))


class _Frames(Pixels):
    def _prepared(self, photo: Photo) -> NDArray[np.uint8]:
        return cast(NDArray[np.uint8], cast(DepthPhoto, photo).frame())


class _HeldOutFrames(HeldOut):
    _likeness = staticmethod(nearness)

    def _detect(self, model: _native.Model, photo: Photo) -> NDArray[np.float32]:
        frame = cast(_native.DepthFrame, self._pixels.of(photo))
        return cast(_native.DepthModel, model).detect(frame, threshold=0.0, threads=1)


class _DepthGrower(Grower):
    def grow(self, state: State) -> State:
        if state.survival < cast(DepthOptions, self.options).second_look_below:
            self.trainer.start_second_look()
        return super().grow(state)

    def _stage(self, state: State) -> State:
        """A stage of a given length gets the tightest threshold that loses no training positive."""
        trainer, sizes = self.trainer, cast(DepthOptions, self.options).sizes_of_stages()
        if not sizes:
            return super()._stage(state)
        trainer.start_stage()
        for _ in range(sizes[state.stages]):
            trainer.boost(self.options.shrinkage)
            if self.after_round():
                break
        threshold = int(
            np.clip(trainer.heaviest("positive")[2].min(), _native.NO_THRESHOLD, -_native.NO_THRESHOLD)
        )
        passing = trainer.false_positive_rate(threshold)
        trainer.reject_below(threshold)
        return replace(state, stages=state.stages + 1, survival=state.survival * passing)


class _DepthRun(Run):
    _held_out_type, _grower_type = _HeldOutFrames, _DepthGrower

    def _spares_suspects(self, state: State) -> bool:
        return not cast(DepthOptions, self._options).fully_labelled and super()._spares_suspects(state)

    def _pool(
        self, photos: Sequence[Photo], model: _native.Model, pixels: Pixels, wear: float
    ) -> _native.Objects:
        options = self._options
        pool = _native.Heads(
            cast(_native.DepthModel, model), options.rotation, options.stretch, options.mirror
        )
        labelled = [photo for photo in photos if len(photo.boxes)]
        for photo, frame in zip(labelled, pixels.map(pixels.of, labelled), strict=True):
            pool.add(cast(_native.DepthFrame, frame), photo.boxes)
            if len(pool) >= _MOST_HEADS:
                break
        if labelled and not len(pool):
            raise DatasetError(
                "no window matches the labelled heads: each needs readings at its centre, "
                "and must be near enough to fill a window of 24 pixels"
            )
        return cast(_native.Objects, pool)


# A head takes up to 27 kB.
_MOST_HEADS = 40_000


class Depth(Medium):
    options_type, pixels_type, run_type = DepthOptions, _Frames, _DepthRun

    def read(
        self, data: DataInput, backgrounds: DataInput | None, label: str | int | None, chosen: dict[str, Any]
    ) -> Dataset:
        if label is not None:
            raise ValueError("heads.csv has no classes, so there is no label to pick")
        camera = {"focal_px": chosen.get("focal_px") or None, "unit": chosen.get("unit") or None}
        parts = [read_depth_dataset(data, **camera)]
        if backgrounds is not None:
            rooms = read_depth_dataset(backgrounds, **camera)
            parts.append(replace(rooms, photos=[photo.as_background() for photo in rooms]))
        dataset = Dataset.join(parts)
        if not any(len(photo.boxes) for photo in dataset):
            raise DatasetError(f"there are no heads to learn from. {dataset.summary()}")
        return replace(dataset, photos=_with_focal_lengths(cast(Sequence[DepthPhoto], dataset.photos)))

    def resolve(self, chosen: dict[str, Any], dataset: Dataset) -> Options:
        return settings.resolve(chosen, dataset)

    def untrained(self, options: Options, dataset: Dataset) -> _native.Model:
        assert isinstance(options, DepthOptions)
        photos = cast(Sequence[DepthPhoto], dataset.photos)
        model = _native.DepthModel.untrained(
            options.features,
            head_radius(photos),
            options.window_scale,
            options.strides,
            options.clearance,
            (options.min_distance, options.max_distance),
            size_polynomial(photos),
        )
        return cast(_native.Model, model)

    def detector(self, model: _native.Model) -> Any:
        return DepthDetector(cast(_native.DepthModel, model))

    def detect_arguments(self, photo: Photo) -> tuple[NDArray[Any], dict[str, Any]]:
        assert isinstance(photo, DepthPhoto)
        return photo.depths(), {"focal_px": photo.focal_px, "unit": photo.unit}


def _with_focal_lengths(photos: Sequence[DepthPhoto]) -> list[Photo]:
    """A frame without people is taken to come from the one labelled camera that has its size."""
    cameras: dict[tuple[int, int], set[float | None]] = {}
    for photo in photos:
        if len(photo.boxes):
            cameras.setdefault(photo.size, set()).add(photo.focal_px)
    labelled = set().union(*cameras.values())
    if None in labelled and len(labelled) > 1:
        raise DatasetError(
            "some heads have focal_px and others do not; give the rest with --set focal_px=..."
        )

    def completed(photo: DepthPhoto) -> DepthPhoto:
        if photo.focal_px is not None or len(photo.boxes):
            return photo
        if len(candidates := cameras.get(photo.size, set())) != 1:
            raise DatasetError(
                f"{photo.name}: its focal length is not known; "
                "give it with --set focal_px=... or in a heads.csv"
            )
        return replace(photo, focal_px=next(iter(candidates)))

    return [completed(photo) for photo in photos]
