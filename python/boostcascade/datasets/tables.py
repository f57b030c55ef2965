"""CSV files as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from boostcascade.datasets.annotations import DatasetError
from boostcascade.datasets.text import parse_number, read_text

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
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class Layout(NamedTuple):
    """A kind of table. Column names are in lower case, without spaces or punctuation."""

    expected: str
    """Its header, for messages."""
    telling: set[str]
    """Names of which its header has at least one."""
    used: set[str]
    numbers: Callable[[list[str]], tuple[str, ...] | None]
    """Gives the columns that hold numbers, or None for another kind's header. It may rename columns."""


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]
    number_columns: tuple[str, ...]


class Table:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._text = path, read_text(path)
        header = find_header(self._text, layout)
        if header is None:
            first_line = self._text.lstrip().partition("\n")[0][:80]
            raise DatasetError(
                f"{path}:1: expected a header with the columns {layout.expected}, not {first_line!r}"
            )
        for column in header.columns:
            if column in layout.used and header.columns.count(column) > 1:
                raise DatasetError(f"{path}:{header.line}: more than one column means {column!r}; keep one")
        self._header, self.number_columns = header, header.number_columns
        self._decimal_marks = _decimal_marks(path, self._text, header)

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row that has content, by column, after its "file:line"."""
        return _rows(self._path, self._text, self._header)

    def number(self, row: dict[str, str], column: str, where: str, name: str | None = None) -> float:
        """Raises ValueError for a cell that is no number, and DatasetError for an ambiguous one."""
        return _coordinate(row.get(column, ""), name or column, where, self._decimal_marks)


def find_header(text: str, layout: Layout) -> _Header | None:
    """Find the header under any title rows; the delimiter is the one that splits it into known names."""
    for number, line in enumerate(islice(io.StringIO(text[:100_000]), _LINES_ABOVE_HEADER + 1), 1):
        for delimiter in ",;\t|":
            if layout.telling.isdisjoint(map(_column_name, line.split(delimiter))):
                continue
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = list(map(_column_name, cells))
            # A column with the native name wins over its synonyms.
            present = set(names)
            columns = [
                name if _SYNONYMS.get(name) in present else _SYNONYMS.get(name, name) for name in names
            ]
            if number_columns := layout.numbers(columns):
                return _Header(number, delimiter, columns, number_columns)
    return None


def _column_name(cell: str) -> str:
    """Without a remark in brackets, as in "x (pixels)"."""
    before, _, rest = cell.lower().partition("(")
    return re.sub(r"[\W_]", "", before + rest.rpartition(")")[2])


def _rows(path: Path, text: str, header: _Header) -> Iterator[tuple[str, dict[str, str]]]:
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
        for column in header.number_columns:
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
