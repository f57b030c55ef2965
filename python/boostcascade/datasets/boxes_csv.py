"""The native format, boxes.csv, and tables like it."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, Box, DatasetError, stated_size
from boostcascade.datasets.files import ImageFinder
from boostcascade.datasets.tables import Layout, Table, find_header
from boostcascade.datasets.text import parse_flag

_BY_SIZE, _BY_CORNERS = ("x", "y", "w", "h"), ("xmin", "ymin", "xmax", "ymax")
_LANDMARKS = [point + axis for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"]
_USED_COLUMNS = {"image", "label", "ignore", "photo", *_BY_SIZE, *_BY_CORNERS}


def is_box_table(text: str) -> bool:
    return find_header(text, _LAYOUT) is not None


def read_boxes_csv(path: Path, finder: ImageFinder, into: Annotations) -> None:
    table = Table(path, _LAYOUT)
    images: dict[str, AnnotatedImage | None] = {}
    for where, row in table.rows():
        name = row.get("image", "")
        if not name:
            into.skip_box(None, where, "the row names no image")
            continue
        if name not in images:
            images[name] = finder.entry(into, name, where, path.parent)
        if (image := images[name]) is None:
            continue
        photo = row.get("photo", "").removeprefix("'")  # The mark that keeps a spreadsheet's cell text.
        if photo and photo not in image.photo_ids and len(image.photo_ids) < 2:
            image.photo_ids += (photo,)
        image.stated_size = stated_size(row.get("width"), row.get("height"))
        if any(row.get(column) for column in table.number_columns):
            try:
                image.boxes.append(_box(row, where, table))
            except DatasetError:
                raise
            except ValueError as error:
                into.skip_box(image, where, error)


def _box_columns(columns: list[str]) -> tuple[str, ...] | None:
    if "x" in columns and "w" not in columns:  # Beside corners or w, `width` is the image's.
        columns[:] = [{"width": "w", "height": "h"}.get(column, column) for column in columns]
    return next((box for box in (_BY_SIZE, _BY_CORNERS) if {"image", *box} <= set(columns)), None)


_LAYOUT = Layout("image,x,y,w,h", {"x", "left", "xmin"}, _USED_COLUMNS, _box_columns)


def _box(row: dict[str, str], where: str, table: Table) -> Box:
    x, y, w, h = (table.number(row, name, where) for name in table.number_columns)
    if table.number_columns == _BY_CORNERS:
        w, h = w - x, h - y
    landmarks: tuple[float, ...] = ()
    if w > 0 and h > 0 and all(row.get(name) for name in _LANDMARKS):
        values = [table.number(row, name, where) for name in _LANDMARKS]
        # Eyes that lie where the mouth does are placeholders, such as a row of -1.
        if not np.allclose(np.add(values[0:2], values[2:4]), np.add(values[6:8], values[8:10]), atol=0.01):
            landmarks = tuple((at - y) / h if index % 2 else (at - x) / w for index, at in enumerate(values))
    ignored = parse_flag(row.get("ignore", ""), "ignore")
    return Box((x, y, w, h), where, row.get("label", ""), ignored, landmarks)
