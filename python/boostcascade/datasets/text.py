"""Text, numbers and flags as annotation files hold them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

from boostcascade.datasets.annotations import DatasetError

MAX_ANNOTATION_BYTES = 2**30
MAX_COORDINATE = 1e9

_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True) | dict.fromkeys(
    ("", "0", "0.0", "0,0", "false", "no", "n", "none", "unspecified"), False
)


def read_bytes(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_ANNOTATION_BYTES:
        raise DatasetError(f"{path}: {size:,} bytes is over the limit of 1 GiB for one file; split it")
    return path.read_bytes()


def read_text(path: Path) -> str:
    """The file's text, with every kind of line ending as a newline."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DatasetError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise DatasetError(f"{path}: the file is not UTF-8 text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def content_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is neither blank nor a # comment, stripped, after its "file:line"."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield f"{path}:{number}", line


def parse_number(value: object, name: str) -> float:
    """A finite coordinate. Raises ValueError that names the field."""
    if value is None or value == "":
        raise ValueError(f"{name} is missing")
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        raise ValueError(f"{name} is {str(value)[:40]!r}, which is not a usable number")
    return number


def parse_flag(value: object, name: str) -> bool:
    """A yes-or-no mark, where absent means no. Raises ValueError that names the field."""
    text = str(value).strip().lower()
    if text not in _FLAGS:
        raise ValueError(f"{name} is {str(value)[:40]!r}, but must be 0 or 1")
    return _FLAGS[text]
