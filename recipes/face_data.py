"""The faces and backgrounds that the bundled face models learn from.

The data folder holds `faces/` (sheets of tiles, with landmarks), `people/` and `backgrounds/`;
`models/README.md` gives its layout.
"""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boostcascade import Photo, load_image
from boostcascade.datasets import read_backgrounds, read_dataset

SOURCES = ("fairface", "mtfl", "voc", "wider", "scene")
_LANDMARKS = [f"{point}_{axis}" for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"]


@dataclass(frozen=True)
class Face:
    """One tile of a sheet, so that jitter cannot reach the next face."""

    source: str
    photo: Photo
    landmarks: NDArray[np.float64]
    confidence: float
    original_size: float

    @property
    def eye_share(self) -> float:
        """The distance between the eyes over the box's width: about 0.4 from the front, 0.1 in profile."""
        return float(np.linalg.norm(self.landmarks[1] - self.landmarks[0]) / self.photo.boxes[0, 2])

    @property
    def roll(self) -> float:
        """Degrees counter-clockwise."""
        across, down = self.landmarks[3:].mean(axis=0) - self.landmarks[:2].mean(axis=0)
        return float(np.degrees(np.arctan2(across, down)))

    @property
    def overrun(self) -> float:
        """How far the box reaches past its tile, over its width."""
        x, y, side, _ = self.photo.boxes[0]
        return float(max(0, -x, -y, x + side - self.photo.size[0], y + side - self.photo.size[1]) / side)


def faces(data: Path, sources: Collection[str]) -> Iterator[Face]:
    sheet = lru_cache(1)(lambda name: load_image(data / "faces" / name))
    with (data / "faces" / "boxes.csv").open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            source = row["image"].split("-")[0]
            if source not in sources:
                continue
            side = 48 if source == "fairface" else 64
            x, y, width, height = (float(row[name]) for name in "xywh")
            left, top = int(x + width / 2) // side * side, int(y + height / 2) // side * side
            tile = sheet(row["image"])[top : top + side, left : left + side].copy()
            box = np.array([[x - left, y - top, width, height]], np.float32)
            landmarks = np.array([float(row[name]) for name in _LANDMARKS]).reshape(5, 2) - (left, top)
            points = landmarks[None].astype(np.float32)
            photo = Photo(tile, (side, side), box, box[:0], True, row["photo"], landmarks=points)
            yield Face(source, photo, landmarks, float(row["confidence"]), float(row["source_px"]))


def backgrounds(data: Path, sources: Collection[str]) -> list[Photo]:
    """Photos without people, and what lies around the faces in photos of people."""
    photos = [photo for photo in read_dataset_of_backgrounds(data) if photo.group.split("-")[0] in sources]
    if "wider" in sources:
        photos += [photo.as_background() for photo in read_dataset(data / "people")]
    return photos


def read_dataset_of_backgrounds(data: Path) -> list[Photo]:
    return list(read_backgrounds(data / "backgrounds"))
