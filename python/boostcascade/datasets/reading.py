"""From whatever the caller has to a Dataset."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boostcascade.datasets.annotations import Annotations, DatasetError, counted
from boostcascade.datasets.checks import check
from boostcascade.datasets.dataset import Dataset
from boostcascade.datasets.discovery import background_lists, read_file, read_folder
from boostcascade.datasets.heads_csv import is_depth_data
from boostcascade.datasets.labels import keep_label
from boostcascade.datasets.opencv_vec import read_vec
from boostcascade.datasets.photo import Photo
from boostcascade.datasets.splits import Purpose
from boostcascade.images import is_pillow_image

DataInput: TypeAlias = str | os.PathLike[str] | Dataset | Photo | NDArray[Any] | Iterable[Any]

MAX_PHOTOS = 1_000_000


def read_dataset(
    data: DataInput,
    *,
    label: str | int | None = None,
    window: tuple[int, int] | None = None,
    purpose: Literal["train", "evaluate"] = "train",
) -> Dataset:
    """Read and check annotated photos or crops.

    `data` is a folder, an annotation file, a Dataset, a stack of crops, an `(image, boxes)` pair, or a
    list of any of these. `label` picks a class by name or id. `window` is the width and height of a .vec
    file's samples. `purpose` picks the subset of a folder that is split into train, val and test.

    Raises DatasetError if a source is unusable; lesser problems are listed in the result.
    """
    if is_depth_data(data):
        raise DatasetError("a heads.csv labels depth frames, which need a depth model such as depth-face")
    parts = []
    for source in _sources(data, window, purpose):
        if isinstance(source, Annotations):
            keep_label(source, label)
            source = check(source)
        parts.append(source)
    return _joined(parts)


def read_backgrounds(data: DataInput, *, window: tuple[int, int] | None = None) -> Dataset:
    """Read images to take negatives from. Annotated boxes, of every class, become regions to ignore."""
    parts = []
    for source in _sources(data, window, "backgrounds"):
        if isinstance(source, Annotations):
            source = check(source)
        parts.append(replace(source, photos=[_as_background(photo) for photo in source]))
    return _joined(parts)


def _as_background(photo: Photo) -> Photo:
    """An image that came without annotations was only assumed to be a crop."""
    return replace(photo, boxes=photo.boxes[:0]).as_background() if photo.is_crop else photo.as_background()


def _joined(parts: list[Dataset]) -> Dataset:
    dataset = Dataset.join(parts)
    if not dataset:
        raise DatasetError("the data holds no images")
    _check_count(len(dataset), "the data")
    return dataset


def _check_count(photos: int, origin: str) -> None:
    if photos > MAX_PHOTOS:
        raise DatasetError(f"{origin} has {counted(photos, 'photo')}, over the limit of {MAX_PHOTOS:,}")


def _sources(
    data: DataInput, window: tuple[int, int] | None, purpose: Purpose
) -> Iterator[Annotations | Dataset]:
    for kind, run in groupby(_items(data), key=lambda item: item[0]):
        items = [item for _, item in run]
        if kind == "photo":
            yield Dataset(items)
        elif kind == "crop":
            yield Dataset.from_arrays(items)
        elif kind == "pair":
            yield Dataset.from_arrays(*zip(*items, strict=True))
        elif kind == "dataset":
            yield from items
        else:
            for path in items:
                yield from _read_path(path, window, purpose)


def _items(data: object) -> Iterator[tuple[str, Any]]:
    """Flatten `data` into single things, each after the name of its kind."""
    if isinstance(data, (str, os.PathLike)):
        if not os.fspath(data):
            raise DatasetError("the path of the data is empty")
        yield "path", Path(data).expanduser()
    elif isinstance(data, Dataset):
        yield "dataset", data
    elif isinstance(data, Photo):
        yield "photo", data
    elif _is_image(data):
        yield "crop", data
    elif _is_pair(data):
        yield "pair", data
    elif isinstance(data, np.ndarray) and data.ndim < 2 and data.dtype.kind not in "OU":
        raise DatasetError(f"an array of shape {data.shape} is neither an image nor a stack of images")
    elif isinstance(data, Iterable) and not isinstance(data, (bytes, dict, set)):
        for item in data:
            yield from _items(item)
    else:
        raise DatasetError(
            "data must be a path, a Dataset, crops, (image, boxes) pairs or a list of those, "
            f"not {type(data).__name__}"
        )


def _is_image(value: object) -> bool:
    """No crop is as narrow as an image's channels are many, so a longer last axis means a stack."""
    if isinstance(value, np.ndarray):
        return value.ndim == 2 or (value.ndim == 3 and value.shape[2] <= 4)
    return is_pillow_image(value)


def _is_pair(value: object) -> bool:
    """Tell `(image, boxes)` from two images or two paths."""
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        return False
    image, boxes = value
    if not (_is_image(image) or isinstance(image, (str, os.PathLike))):
        return False
    if isinstance(boxes, np.ndarray):
        return boxes.ndim == 1 or (boxes.ndim == 2 and boxes.shape[1] <= 6)
    while isinstance(boxes, (tuple, list)) and boxes:
        boxes = boxes[0]
    if isinstance(boxes, np.ndarray):
        return boxes.ndim == 1
    return isinstance(boxes, (tuple, list, int, float, np.number))


def _read_path(
    path: Path, window: tuple[int, int] | None, purpose: Purpose
) -> Iterator[Annotations | Dataset]:
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    if path.is_dir():
        found = read_folder(path, purpose)
    else:
        found = [path] if path.suffix.lower() == ".vec" else read_file(path, purpose)
    if isinstance(found, Annotations):
        _check_count(len(found.images), found.origin)
        yield found
        return
    for vec_file in found:
        yield read_vec(vec_file, window, MAX_PHOTOS)
    if path.is_dir():
        for listing in background_lists(sorted(path.iterdir())):
            yield read_file(listing, purpose)
