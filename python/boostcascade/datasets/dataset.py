"""A checked sequence of photos."""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import overload

from numpy.typing import ArrayLike

from boostcascade.datasets.annotations import Box, DatasetError, counted, some_of
from boostcascade.datasets.clipping import BoxClipper
from boostcascade.datasets.photo import Photo, box_array
from boostcascade.datasets.threads import map_on_threads
from boostcascade.images import ImageInput


@dataclass(eq=False, repr=False)
class Dataset(Sequence[Photo]):
    """Photos, and what was wrong with their annotations. A photo without boxes is a background."""

    photos: Sequence[Photo] = ()
    problems: list[str] = field(default_factory=list)
    """Each says where, what, and what was done about it."""
    origins: list[str] = field(default_factory=list)
    """What was read, and as which format."""
    clipped_boxes: int = 0
    skipped_boxes: int = 0
    skipped_photos: int = 0

    @classmethod
    def from_arrays(
        cls,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike] | None = None,
        ignore: Iterable[ArrayLike] | None = None,
    ) -> Dataset:
        """Take images with rows of `x, y, w, h` for each. With no boxes of either kind, they are crops."""
        images = list(images)
        are_crops = boxes is None and ignore is None
        objects, regions = _per_image(boxes, len(images), "boxes"), _per_image(ignore, len(images), "ignore")
        clipper = BoxClipper()
        photos = []
        for index, image in enumerate(images):
            where = f"image {index}"
            try:
                photo = Photo.from_array(image, is_crop=are_crops)
                drawn = [
                    Box((x, y, w, h), where, ignored=ignored)
                    for ignored, rows in ((False, objects[index]), (True, regions[index]))
                    for x, y, w, h in box_array(rows).tolist()
                ]
            except (TypeError, ValueError) as error:
                raise DatasetError(f"{where}: {error}") from None
            photos.append(clipper.annotated(photo, drawn))
        return cls(photos, clipper.problems, ["arrays"], clipper.clipped, clipper.skipped)

    @classmethod
    def join(cls, parts: Sequence[Dataset]) -> Dataset:
        """One dataset after another."""
        return cls(
            [photo for part in parts for photo in part],
            [problem for part in parts for problem in part.problems],
            list(dict.fromkeys(origin for part in parts for origin in part.origins)),
            sum(part.clipped_boxes for part in parts),
            sum(part.skipped_boxes for part in parts),
            sum(part.skipped_photos for part in parts),
        )

    def __len__(self) -> int:
        return len(self.photos)

    def __iter__(self) -> Iterator[Photo]:
        return iter(self.photos)

    @overload
    def __getitem__(self, index: int) -> Photo: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Photo | Dataset:
        return Dataset(self.photos[index]) if isinstance(index, slice) else self.photos[index]

    def __repr__(self) -> str:
        return f"<Dataset: {self._contents()}>"

    def summary(self, max_problems: int = 10) -> str:
        """A line on the contents; then, if there were problems, a line of counts and the first of them."""
        lines = [f"{some_of(self.origins)}: {self._contents()}" if self.origins else self._contents()]
        if self.problems:
            repairs = [
                f"{counted(count, noun)} {action}"
                for count, noun, action in (
                    (self.clipped_boxes, "box", "clipped"),
                    (self.skipped_boxes, "box", "skipped"),
                    (self.skipped_photos, "photo", "skipped"),
                )
                if count
            ]
            lines.append(
                counted(len(self.problems), "problem") + (f" ({', '.join(repairs)})" if repairs else "")
            )
            if max_problems:
                lines.append("  " + some_of(self.problems, max_problems, "\n  "))
        return "\n".join(lines)

    def fingerprint(self) -> str:
        """A digest of every image's content, boxes and group, in order, and not of paths or times."""
        digest = hashlib.sha256()
        for photo, checksum in zip(self.photos, self._checksums(), strict=True):
            group = photo.group.encode(errors="replace")
            counts = (len(photo.boxes), len(photo.ignore), len(group), photo.is_crop)
            digest.update(struct.pack("<7Q", checksum, *photo.size, *counts))
            digest.update(photo.boxes.astype("<f4").tobytes() + photo.ignore.astype("<f4").tobytes() + group)
            if photo.landmarks is not None:
                digest.update(photo.landmarks.astype("<f4").tobytes())
        return digest.hexdigest()

    def with_copies_grouped(self) -> Dataset:
        """Each copy of a file joins the first one's group, so that none is held out alone."""
        groups: dict[int, str] = {}
        pairs = zip(self.photos, self._checksums(), strict=True)
        photos = [
            replace(photo, group=groups.setdefault(checksum, photo.group))
            if isinstance(photo.source, Path)
            else photo
            for photo, checksum in pairs
        ]
        return replace(self, photos=photos)

    def _checksums(self) -> list[int]:
        return list(map_on_threads(_content_checksum, self.photos, batch=32))

    def _contents(self) -> str:
        crops = sum(photo.is_crop for photo in self)
        annotated = [photo for photo in self if len(photo.boxes) and not photo.is_crop]
        backgrounds = sum(not len(photo.boxes) for photo in self)
        ignored = sum(len(photo.ignore) for photo in self)
        parts = []
        if annotated:
            objects = sum(len(photo.boxes) for photo in annotated)
            parts.append(f"{counted(objects, 'object')} in {counted(len(annotated), 'photo')}")
        for count, noun in ((crops, "crop"), (backgrounds, "background"), (ignored, "ignored region")):
            if count:
                parts.append(counted(count, noun))
        return ", ".join(parts) or "no photos"


def _per_image(boxes: Iterable[ArrayLike] | None, count: int, name: str) -> list[ArrayLike]:
    lists: list[ArrayLike] = [()] * count if boxes is None else list(boxes)
    if len(lists) != count:
        raise DatasetError(f"`{name}` needs one entry per image, but has {len(lists)} for {count}")
    return lists


def _content_checksum(photo: Photo) -> int:
    if not isinstance(photo.source, Path):
        return zlib.crc32(photo.source.tobytes())
    checksum = 0
    with photo.source.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
