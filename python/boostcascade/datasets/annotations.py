"""What every format's reader produces: annotations as written, before any image is opened."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class DatasetError(ValueError):
    """The data cannot be used, for the reason in the message."""


class Box(NamedTuple):
    xywh: tuple[float, float, float, float]
    where: str
    """The file and line that the box came from."""
    label: str = ""
    """Empty for a box with no class, which counts whichever class is picked."""
    ignored: bool = False
    landmarks: tuple[float, ...] = ()
    """The x and y of five points, as shares of the box, so that they follow it when it is scaled."""


@dataclass(slots=True)
class AnnotatedImage:
    path: Path
    where: str
    boxes: list[Box] = field(default_factory=list)
    stated_size: tuple[float, float] | None = None
    """The width and height that the annotation says the image has."""
    in_fractions: bool = False
    """The boxes are fractions of the image's width and height."""
    is_crop: bool = False
    photo_ids: tuple[str, ...] = ()
    """The distinct values of a table's `photo` column."""
    unreadable_boxes: int = 0


@dataclass
class Annotations:
    """One source's images, each once however often it is listed."""

    origin: str
    """The source and its format, for messages."""
    images: dict[Path, AnnotatedImage] = field(default_factory=dict)
    label_ids: dict[str, str] = field(default_factory=dict)
    """The name of each declared class, by its id."""
    problems: list[str] = field(default_factory=list)
    skipped_photos: int = 0
    unreadable_boxes: int = 0

    def image(self, path: Path, where: str) -> AnnotatedImage:
        """The entry for `path`, which is made on first use."""
        if path not in self.images:
            self.images[path] = AnnotatedImage(path, where)
        return self.images[path]

    def skip_box(self, image: AnnotatedImage | None, where: str, why: object) -> None:
        self.problems.append(f"{where}: {why}; box skipped")
        self.unreadable_boxes += 1
        if image is not None:
            image.unreadable_boxes += 1

    def skip_photo(self, where: str, why: object) -> None:
        self.problems.append(f"{where}: {why}; photo skipped")
        self.skipped_photos += 1

    def report_images(self, paths: list[Path], what: str, action: str) -> None:
        """One problem for any number of images that share it."""
        if paths:
            others = f", like {counted(len(paths) - 1, 'other image')}" if len(paths) > 1 else ""
            self.problems.append(f"{paths[0]}: {what}{others}; {action}")


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """An annotation's image size; None where it is absent or, as some tools write it, zero."""
    try:
        size = (float(str(width)), float(str(height)))
    except ValueError:
        return None
    return size if all(1 <= side < 2**31 for side in size) else None


def some_of(items: list[str], limit: int = 5, separator: str = ", ") -> str:
    """Join the first items, and count the others."""
    rest = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return separator.join(items[:limit] + rest)


def counted(count: int, noun: str) -> str:
    """As in "1 box" and "1,200 boxes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "s")) else "s")
