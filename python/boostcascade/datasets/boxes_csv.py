"""The native format, boxes.csv, and tables like it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, Box, DatasetError, stated_size
from boostcascade.datasets.files import ImageFinder
from boostcascade.datasets.text import parse_flag, parse_number, read_text

_LINES_ABOVE_HEADER = 20
_SYNONYMS = {
    "filename": "image",
    "file": "image",
    "path": "image",
    "imagename": "image",
    "imagepath": "image",
    "left": "x",
    "top": "y",
    "class": "label",
    "category": "label",
    "iscrowd": "ignore",
    "difficult": "ignore",
}
_BY_SIZE, _BY_CORNERS = ("x", "y", "w", "h"), ("xmin", "ymin", "xmax", "ymax")
_LANDMARKS = [point + axis for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"]
_USED_COLUMNS = {"image", "label", "ignore", "photo", *_BY_SIZE, *_BY_CORNERS}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]
    box_columns: tuple[str, ...]


def is_box_table(text: str) -> bool:
    return _find_header(text) is not None


def read_boxes_csv(path: Path, finder: ImageFinder, into: Annotations) -> None:
    text = read_text(path)
    header = _find_header(text)
    if header is None:
        first_line = text.lstrip().partition("\n")[0][:80]
        raise DatasetError(f"{path}:1: expected a header with the columns image,x,y,w,h, not {first_line!r}")
    for column in header.columns:
        if column in _USED_COLUMNS and header.columns.count(column) > 1:
            raise DatasetError(f"{path}:{header.line}: more than one column means {column!r}; keep one")
    decimal_marks = _decimal_marks(path, text, header)
    images: dict[str, AnnotatedImage | None] = {}
    for where, row in _rows(path, text, header):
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
        if any(row.get(column) for column in header.box_columns):
            try:
                image.boxes.append(_box(row, where, header, decimal_marks))
            except DatasetError:
                raise
            except ValueError as error:
                into.skip_box(image, where, error)


def _find_header(text: str) -> _Header | None:
    """Find the header under any title rows; the delimiter is the one that splits it into known names."""
    for number, line in enumerate(islice(io.StringIO(text[:100_000]), _LINES_ABOVE_HEADER + 1), 1):
        for delimiter in ",;\t|":
            names = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in line.split(delimiter)]
            if not {"x", "left", "xmin"} & set(names):
                continue
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
            # A column with the native name wins over its synonyms.
            columns = [name if _SYNONYMS.get(name) in names else _SYNONYMS.get(name, name) for name in names]
            if "x" in columns and "w" not in columns:  # Beside corners or w, `width` is the image's.
                columns = [{"width": "w", "height": "h"}.get(column, column) for column in columns]
            for box_columns in (_BY_SIZE, _BY_CORNERS):
                if {"image", *box_columns} <= set(columns):
                    return _Header(number, delimiter, columns, box_columns)
    return None


def _rows(path: Path, text: str, header: _Header) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that has content, by column, after its "file:line"."""
    lines = islice(io.StringIO(text), header.line - 1, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    try:
        titles = [cell.strip() for cell in next(reader)]
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            is_comment = bool(cells) and cells[0].startswith("# ")
            if not any(cells) or cells == titles or is_comment:  # Joined files repeat their header.
                continue
            where = f"{path}:{header.line - 1 + reader.line_num}"
            if any(cells[len(titles) :]):
                raise DatasetError(
                    f"{where}: {len(cells)} values under {len(titles)} columns; "
                    f"put quotes around a value that holds {header.delimiter!r}"
                )
            yield where, dict(zip(header.columns, cells, strict=False))
    except csv.Error as error:
        raise DatasetError(f"{path}:{header.line - 1 + reader.line_num}: {error}") from None


def _decimal_marks(path: Path, text: str, header: _Header) -> set[str]:
    """The marks that some coordinate proves to be decimal, as "12,5" does and "1,250" does not."""
    if header.delimiter == "," and '"' not in text:
        return {"."}
    marks = set()
    for _, row in _rows(path, text, header):
        for column in header.box_columns:
            cell = row.get(column, "")
            if (found := re.search(r"([.,])\d+$", cell)) and not _MAYBE_THOUSANDS.fullmatch(cell):
                marks.add(found[1])
    # Semicolons come from the countries that write 1.250 for 1250.
    return marks or (set() if header.delimiter == ";" else {"."})


def _coordinate(cell: str, column: str, where: str, decimal_marks: set[str]) -> float:
    if decimal_marks == {"."} and "," not in cell:
        return parse_number(cell, column)
    if (grouped := _MAYBE_THOUSANDS.fullmatch(cell)) and decimal_marks != {grouped[1]}:
        whole = cell.replace(grouped[1], "")
        if len(decimal_marks) != 1:
            raise DatasetError(
                f"{where}: {column} is {cell!r}, which may be a fraction or {whole}; "
                "save the numbers without thousands separators and with at most two decimals"
            )
        cell = whole
    elif "," in cell and "." in cell:
        cell = cell.replace(min(",.", key=cell.rindex), "")
    plain = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", cell).replace(",", ".")
    return parse_number(plain, column)


def _box(row: dict[str, str], where: str, header: _Header, decimal_marks: set[str]) -> Box:
    x, y, w, h = (_coordinate(row.get(name, ""), name, where, decimal_marks) for name in header.box_columns)
    if header.box_columns == _BY_CORNERS:
        w, h = w - x, h - y
    landmarks: tuple[float, ...] = ()
    if w > 0 and h > 0 and all(row.get(name) for name in _LANDMARKS):
        values = [_coordinate(row[name], name, where, decimal_marks) for name in _LANDMARKS]
        landmarks = tuple((at - y) / h if index % 2 else (at - x) / w for index, at in enumerate(values))
    ignored = parse_flag(row.get("ignore", ""), "ignore")
    return Box((x, y, w, h), where, row.get("label", ""), ignored, landmarks)
