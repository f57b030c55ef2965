"""OpenCV's .vec: grey crops of one size, whose width and height the file does not store."""

from __future__ import annotations

import math
import struct
from pathlib import Path

import numpy as np

from boostcascade.datasets.annotations import DatasetError, counted, some_of
from boostcascade.datasets.dataset import Dataset
from boostcascade.datasets.photo import Photo
from boostcascade.datasets.text import read_bytes

_HEADER = struct.Struct("<iihh")
_MAX_AREA = 2**20


def read_vec(path: Path, window: tuple[int, int] | None, most_samples: int) -> Dataset:
    content = read_bytes(path)
    promised, area = _HEADER.unpack_from(content)[:2] if len(content) >= _HEADER.size else (0, 0)
    if promised < 0 or not 0 < area <= _MAX_AREA:
        raise DatasetError(f"{path}: not an OpenCV .vec file")
    sample_bytes = 1 + 2 * area
    present, left_over = divmod(len(content) - _HEADER.size, sample_bytes)
    if present == 0:
        raise DatasetError(
            f"{path}: the header promises {counted(promised, 'sample')}, but the file has none"
        )
    if present > most_samples:
        raise DatasetError(f"{path} has {counted(present, 'sample')}, over the limit of {most_samples:,}")
    samples = np.frombuffer(content, [("gap", "u1"), ("pixels", "<i2", area)], present, _HEADER.size)[
        "pixels"
    ]
    if samples.min() < 0 or samples.max() > 255:
        raise DatasetError(f"{path}: not an OpenCV .vec file, or a damaged one: its pixels are not 0 to 255")
    width, height = _sample_size(path, area, window)
    crops = samples.astype(np.uint8).reshape(present, height, width)
    problems = []
    if present != promised or left_over:
        problems.append(
            f"{path}: the header promises {counted(promised, 'sample')}, but the file has {present:,}"
            f"{' and a part of another' if left_over else ''}; read as far as it goes"
        )
    return Dataset(
        [Photo.from_array(crop, is_crop=True) for crop in crops], problems, [f"{path} (OpenCV .vec)"]
    )


def _sample_size(path: Path, area: int, window: tuple[int, int] | None) -> tuple[int, int]:
    if window is not None and min(window) > 0 and window[0] * window[1] == area:
        return window
    side = math.isqrt(area)
    # A square window of another size only asks for the samples to be resized.
    if side * side == area and (window is None or window[0] == window[1]):
        return side, side
    shapes = [f"{area // height}x{height}" for height in range(side, 3, -1) if area % height == 0]
    given = f", which --window {window[0]}x{window[1]} does not fit" if window else ""
    examples = f", such as {some_of(shapes)} (or upright)" if shapes else ""
    raise DatasetError(
        f"{path}: its samples have {area} pixels{given}; "
        f"give the -w and -h that it was made with as --window WxH{examples}"
    )
