"""Depth frames, and the heads.csv that labels them."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boostcascade import _native
from boostcascade.datasets import tables
from boostcascade.datasets.annotations import DatasetError
from boostcascade.datasets.boxes_csv import is_box_table
from boostcascade.datasets.dataset import Dataset
from boostcascade.datasets.files import ImageFinder, ImageNotFoundError, list_files
from boostcascade.datasets.photo import Photo
from boostcascade.datasets.text import parse_flag
from boostcascade.datasets.threads import map_on_threads
from boostcascade.depth.frames import DEPTH_SUFFIXES, DepthInput, Unit, as_frame, colourise, load_depth

HEAD_RADIUS = 0.1
"""Half the side of a head's box in metres, where the labels do not say."""

_NAME = "heads.csv"
_NUMBERS = ("u", "v", "depthmm", "focalpx", "radiuspx")
_SPELLED = {"depthmm": "depth_mm", "focalpx": "focal_px", "radiuspx": "radius_px"}
_LAYOUT = tables.Layout(
    expected="image,u,v,depth_mm,focal_px",
    telling={"u"},
    used={"image", "person", "ignore", *_NUMBERS},
    numbers=lambda columns: _NUMBERS if {"image", "u", "v", "depthmm"} <= set(columns) else None,
)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class DepthPhoto(Photo):
    """A depth frame with a square box about each head. `load()` gives a picture of it, for people."""

    distances: NDArray[np.float32]
    """Each head's, in metres."""
    radii: NDArray[np.float32]
    """Each head's radius in pixels as labelled, or NaN."""
    focal_px: float | None = None
    unit: Unit = None

    @classmethod
    def from_depth(
        cls,
        depth: DepthInput,
        heads: ArrayLike = (),
        ignore: ArrayLike = (),
        *,
        focal_px: float | None = None,
        unit: Unit = None,
        group: str | None = None,
    ) -> DepthPhoto:
        """Label a frame with rows of `u, v, depth_mm`, or of `u, v, depth_mm, radius_px`.

        Frames of one group are held out together. A file is checked now, and read again when needed.
        """
        millimetres = as_frame(depth, unit, focal_px).millimetres()
        if not millimetres.size:
            raise DatasetError("the frame has no pixels")
        labelled = _head_rows(heads)
        path = Path(depth) if isinstance(depth, str | os.PathLike) else None
        return cls(
            path or millimetres.view(np.uint8),
            (millimetres.shape[1], millimetres.shape[0]),
            _boxes(labelled, focal_px),
            _boxes(_head_rows(ignore), focal_px),
            group=group or f"pixels:{zlib.crc32(millimetres.data):08x}",
            distances=labelled[:, 2] / np.float32(1000),
            radii=labelled[:, 3],
            focal_px=focal_px,
            unit=unit if path else None,
        )

    def depths(self) -> NDArray[Any]:
        """The values as stored, in `unit`."""
        return load_depth(self.source) if isinstance(self.source, Path) else self.source.view(np.uint16)

    def frame(self) -> _native.DepthFrame:
        return as_frame(self.depths(), self.unit, self.focal_px)

    def load(self) -> NDArray[np.uint8]:
        return colourise(self.depths(), self.unit)

    def as_background(self) -> DepthPhoto:
        ignore, none = np.concatenate([self.boxes, self.ignore]), self.radii[:0]
        return replace(self, boxes=self.boxes[:0], ignore=ignore, distances=none, radii=none)


def _head_rows(heads: ArrayLike) -> NDArray[np.float32]:
    rows = np.atleast_2d(np.asarray(heads, np.float32))
    if not rows.size:
        return np.empty((0, 4), np.float32)
    if rows.ndim != 2 or rows.shape[1] not in (3, 4) or not np.isfinite(rows[:, :3]).all():
        raise DatasetError("heads must be rows of u, v, depth_mm and perhaps radius_px")
    if rows[:, 2].min() < 100 or rows[:, 2].max() > 65_000:
        raise DatasetError(f"depth_mm must be millimetres, from 100 to 65000, not {rows[:, 2].tolist()}")
    return np.pad(rows, ((0, 0), (0, 4 - rows.shape[1])), constant_values=np.nan)


def _boxes(heads: NDArray[np.float32], focal_px: float | None) -> NDArray[np.float32]:
    radii = heads[:, 3:] if focal_px is None else 1000 * HEAD_RADIUS * focal_px / heads[:, 2:3]
    if not (radii > 0).all() or (heads[:, 3] <= 0).any():
        raise DatasetError("a head needs focal_px, or a radius_px above 0, to say how large it is")
    return np.hstack([heads[:, :2] - radii, 2 * radii, 2 * radii], dtype=np.float32)


def is_depth_data(data: object) -> bool:
    """Whether it is, or its list holds, a heads.csv, a folder with one, or a `DepthPhoto`."""
    if isinstance(data, str | os.PathLike):
        return _table_of(Path(data)) is not None
    if isinstance(data, list | tuple | Dataset):
        return any(map(is_depth_data, islice(data, 100)))
    return isinstance(data, DepthPhoto)


def read_depth_dataset(data: object, *, focal_px: float | None = None, unit: Unit = None) -> Dataset:
    """Read a heads.csv or its folder, frames without people, `DepthPhoto`s, or a list of those.

    `focal_px` is for the frames that no table gives one for. Raises DatasetError if a source is
    unusable; lesser problems are listed in the result.
    """
    dataset = Dataset.join(list(_parts(data, focal_px, unit)))
    if not dataset:
        raise DatasetError("\n".join(["the data holds no usable depth frames", *dataset.problems[:5]]))
    return dataset


def _parts(data: object, focal_px: float | None, unit: Unit) -> Iterator[Dataset]:
    if isinstance(data, str | os.PathLike):
        yield _read_path(Path(data), focal_px, unit)
    elif isinstance(data, DepthPhoto):
        yield Dataset([data])
    elif isinstance(data, Dataset) and all(isinstance(photo, DepthPhoto) for photo in data):
        yield data
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        yield Dataset([DepthPhoto.from_depth(data, focal_px=focal_px, unit=unit)])
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        for item in data:
            yield from _parts(item, focal_px, unit)
    else:
        raise DatasetError(f"depth data is paths, arrays or DepthPhoto objects, not {type(data).__name__}")


def _table_of(path: Path) -> Path | None:
    if path.is_dir():
        path = next((file for file in path.glob("*.[cC][sS][vV]") if file.name.lower() == _NAME), path)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or not path.is_file():
        return None
    # The name alone claims a table with a bad header, but not one of heads' boxes in photos.
    text = _start_of(path)
    is_claimed = path.name.lower() == _NAME and not is_box_table(text)
    return path if is_claimed or tables.find_header(text, _LAYOUT) else None


def _start_of(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100_000)


class _Head(NamedTuple):
    u: float
    v: float
    depth_mm: float
    radius_px: float


@dataclass
class _Entry:
    """What a table says about one frame."""

    path: Path
    where: str
    focal_px: float | None
    person: str = ""
    heads: list[_Head] = field(default_factory=list)
    ignored: list[_Head] = field(default_factory=list)


def _read_path(path: Path, focal_px: float | None, unit: Unit) -> Dataset:
    path.stat()
    problems: list[str] = []
    if table := _table_of(path):
        entries, origin = _read_table(table, focal_px, problems), f"{table} (heads.csv)"
    else:
        files = (
            [file for file in list_files(path) if file.suffix.lower() in DEPTH_SUFFIXES]
            if path.is_dir()
            else [path]
        )
        if path.is_dir() and (inner := next(path.rglob(_NAME), None)):
            raise DatasetError(f"{path} has no {_NAME} of its own; name folders such as {inner.parent}")
        entries, origin = (
            [_Entry(file, str(path), focal_px) for file in files],
            f"{path} (frames without heads)",
        )

    def checked(entry: _Entry) -> DepthPhoto | str:
        try:
            group = f"person:{entry.person}" if entry.person else None
            photo = DepthPhoto.from_depth(
                entry.path, entry.heads, entry.ignored, focal_px=entry.focal_px, unit=unit, group=group
            )
        except (OSError, ValueError) as error:
            return f"{entry.where}: {error}; frame skipped"
        if not all(0 <= head.u <= photo.size[0] and 0 <= head.v <= photo.size[1] for head in entry.heads):
            return (
                f"{entry.where}: a head lies outside the {photo.size[0]}x{photo.size[1]} frame; frame skipped"
            )
        return photo

    results = list(map_on_threads(checked, entries, batch=16))
    problems += [result for result in results if isinstance(result, str)]
    photos = [result for result in results if not isinstance(result, str)]
    if not photos:
        raise DatasetError("\n".join([f"{path} holds no usable depth frames", *problems[:5]]))
    return Dataset(photos, problems, [origin], skipped_photos=len(problems))


def _read_table(path: Path, focal_px: float | None, problems: list[str]) -> list[_Entry]:
    """A frame with an unreadable row is left out whole, or its head would be learnt as background."""
    table, finder = tables.Table(path, _LAYOUT), ImageFinder(path.parent)
    entries: dict[Path, _Entry] = {}
    spoiled = set()
    for where, row in table.rows():
        try:
            file = finder.find(row.get("image", ""), path.parent)
        except ImageNotFoundError as error:
            problems.append(f"{where}: {error}; frame skipped")
            continue
        try:
            given = {
                name: table.number(row, name, where, _SPELLED.get(name)) for name in _NUMBERS if row.get(name)
            }
            stated = given.get("focalpx", focal_px)
            entry = entries.setdefault(file, _Entry(file, where, stated, row.get("person", "")))
            if "focalpx" in given and stated != entry.focal_px:
                raise ValueError(f"focal_px is {stated:g}, but not on the frame's first row")
            if given.keys() & {"u", "v", "depthmm"}:
                u, v, depth = (table.number(row, name, where, _SPELLED.get(name)) for name in _NUMBERS[:3])
                heads = entry.ignored if parse_flag(row.get("ignore", ""), "ignore") else entry.heads
                heads.append(_Head(u, v, depth, given.get("radiuspx", np.nan)))
        except DatasetError:
            raise
        except ValueError as error:
            problems.append(f"{where}: {error}; frame skipped")
            spoiled.add(file)
    return [entry for file, entry in entries.items() if file not in spoiled]
