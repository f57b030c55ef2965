"""OpenCV's info.dat (photos with boxes) and bg.txt (backgrounds)."""

from __future__ import annotations

import re
from pathlib import Path

from boostcascade.datasets.annotations import Annotations, Box
from boostcascade.datasets.files import ImageFinder
from boostcascade.datasets.text import content_lines, parse_number
from boostcascade.images import IMAGE_SUFFIXES

_SUFFIX = "|".join(re.escape(suffix) for suffix in sorted(IMAGE_SUFFIXES))
# OpenCV allows no spaces in a path, but the extension shows where one ends.
_ENTRY = re.compile(rf"""["']?(?P<path>.*(?:{_SUFFIX}))["']?(?:[\s,;]+(?P<numbers>.*))?""", re.IGNORECASE)


def split_entry(line: str) -> tuple[str, list[str]] | None:
    """A line's image path and the values after it; None if it names no image."""
    entry = _ENTRY.fullmatch(line)
    return entry and (entry["path"], re.findall(r"[^\s,;]+", (entry["numbers"] or "").partition("#")[0]))


def read_opencv_list(path: Path, finder: ImageFinder, into: Annotations) -> None:
    """Read lines of `path`, as in bg.txt, or of `path n x y w h ...`, as in info.dat."""
    for where, line in content_lines(path):
        entry = split_entry(line)
        if entry is None:
            into.skip_photo(where, f"{line[:60]!r} does not start with an image's path")
            continue
        written, values = entry
        image = finder.entry(into, written, where, path.parent)
        if image is None or not values:
            continue
        count, *numbers = values
        if len(numbers) % 4 or count != str(len(numbers) // 4):
            why = f"the count {count!r} is followed by {len(numbers)} numbers, not four for each box"
            # There is no telling which number is missing; and with commas, this is some other format.
            if len(numbers) % 4 or not numbers or "," in line:
                into.skip_box(image, where, why)
                continue
            into.problems.append(f"{where}: {why}; every box on the line was read")
        for start in range(0, len(numbers), 4):
            try:
                x, y, w, h = map(parse_number, numbers[start : start + 4], "xywh")
                image.boxes.append(Box((x, y, w, h), where))
            except ValueError as error:
                into.skip_box(image, where, error)
