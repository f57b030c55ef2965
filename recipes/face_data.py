"""The faces and backgrounds that the bundled face models learn from.

The data folder holds `faces/` (sheets of tiles, with landmarks), `people/` and `backgrounds/`;
`models/README.md` gives its layout.
"""

from __future__ import annotations

import csv
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from boostcascade import Photo, load_image
from boostcascade.datasets import read_backgrounds, read_dataset
from numpy.typing import NDArray
from PIL import Image

SOURCES = ("fairface", "mtfl", "voc", "wider", "scene")
_LANDMARKS = [f"{point}_{axis}" for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"]
# A tight tile is set into one of this side, which leaves as much room as the other sources have.
_WIDENED_SIDE = 76
_MOST_OVERRUN = 0.12


@dataclass(frozen=True)
class Face:
    """One tile of a sheet, so that jitter cannot reach the next face."""

    source: str
    group: str
    tile: NDArray[np.uint8]
    box: NDArray[np.float64]
    """Left, top and side of the square that the landmarks imply."""
    landmarks: NDArray[np.float64]
    confidence: float
    original_size: float

    @property
    def eye_share(self) -> float:
        """The distance between the eyes over the box's width: about 0.4 from the front, 0.1 in profile."""
        return float(np.hypot(*(self.landmarks[1] - self.landmarks[0])) / self.box[2])

    @property
    def roll(self) -> float:
        """Degrees counter-clockwise."""
        across, down = self.landmarks[3] + self.landmarks[4] - self.landmarks[0] - self.landmarks[1]
        return float(np.degrees(np.arctan2(across, down)))

    @property
    def turn(self) -> float:
        """How far it is turned: 0 from the front, and about 0.25 in profile, positive to the right."""
        looks_right = 4 * self.landmarks[2, 0] > self.landmarks[[0, 1, 3, 4], 0].sum()
        return max(0.0, 0.36 - self.eye_share) * (1 if looks_right else -1)

    @property
    def overrun(self) -> float:
        """How far the box reaches past its tile, over its width."""
        x, y, side = self.box
        return float(max(0, -x, -y, x + side - len(self.tile), y + side - len(self.tile)) / side)

    def photo(self) -> Photo:
        """A turned face's box is moved back onto the head: about its landmarks, half would be air."""
        x, y, side = self.box
        box = np.array([[x - 0.7 * self.turn * side, y, side, side]], np.float32)
        size, points = (len(self.tile), len(self.tile)), self.landmarks[None].astype(np.float32)
        return Photo(self.tile, size, box, box[:0], is_crop=True, group=self.group, landmarks=points)


def read_faces(data: Path, sources: Collection[str]) -> Iterator[Face]:
    sheet = lru_cache(1)(lambda name: load_image(data / "faces" / name))
    with (data / "faces" / "boxes.csv").open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            source = row["image"].split("-")[0]
            if source not in sources:
                continue
            side = 48 if source == "fairface" else 64
            x, y, width = (float(row[name]) for name in "xyw")
            left, top = int(x + width / 2) // side * side, int(y + width / 2) // side * side
            tile = sheet(row["image"])[top : top + side, left : left + side].copy()
            box = np.array([x - left, y - top, width])
            landmarks = np.array([float(row[name]) for name in _LANDMARKS]).reshape(5, 2) - (left, top)
            yield Face(
                source, row["photo"], tile, box, landmarks, float(row["confidence"]), float(row["source_px"])
            )


def with_surroundings(faces: Sequence[Face]) -> list[Face]:
    """Set each tight tile into the head of another face in the same pose.

    A filled-in border would be a mark that only positives have, and the classifier would learn it.
    """
    donors = [
        face
        for face in faces
        if face.source != "fairface" and face.original_size >= 48 and abs(face.roll) < 10
    ]
    if not donors:
        return list(faces)
    donors.sort(key=lambda donor: donor.turn)
    turns, random = np.array([donor.turn for donor in donors]), np.random.RandomState(0)

    def donor_for(face: Face) -> Face:
        first, last = np.searchsorted(turns, [face.turn - 0.02, face.turn + 0.02])
        return donors[min(random.randint(first, last + 1), len(donors) - 1)]

    return [_set_into(face, donor_for(face)) if face.source == "fairface" else face for face in faces]


def _set_into(face: Face, donor: Face) -> Face:
    side, margin = len(face.tile), (_WIDENED_SIDE - len(face.tile)) // 2
    box, zoom = face.box + np.array([margin, margin, 0]), donor.box[2] / face.box[2]
    left, top = donor.box[:2] - zoom * box[:2] + margin
    padded = Image.fromarray(np.pad(donor.tile, margin, mode="symmetric"))
    matrix, size = (zoom, 0, left, 0, zoom, top), (_WIDENED_SIDE, _WIDENED_SIDE)
    head = np.asarray(
        padded.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC), np.float32
    )
    inner = head[margin:-margin, margin:-margin]
    # As bright as the face, and fading into it over the tile's last few pixels.
    head *= np.clip((face.tile.mean() + 8) / (inner.mean() + 8), 0.3, 1.6)
    inner += _fade(side) * (face.tile - inner)
    return replace(face, tile=head.clip(0, 255).astype(np.uint8), box=box, landmarks=face.landmarks + margin)


@lru_cache
def _fade(side: int) -> NDArray[np.float32]:
    """1 in the middle of a square with rounded corners, and 0 at its edge."""
    distances = np.abs(np.linspace(-1, 1, side, dtype=np.float32)) ** 4
    fade: NDArray[np.float32] = np.clip(5 * (1 - (distances[:, None] + distances) ** 0.25), 0, 1)
    return fade


def read_other_photos(data: Path, sources: Collection[str]) -> list[Photo]:
    """Photos without people, and what lies around the faces in photos of people."""
    photos = [
        photo for photo in read_backgrounds(data / "backgrounds") if photo.group.split("-")[0] in sources
    ]
    if "wider" in sources:
        photos += [photo.as_background() for photo in read_dataset(data / "people")]
    return photos


def read_all(data: Path, sources: Collection[str]) -> tuple[list[Face], list[Photo]]:
    """The faces, all with surroundings, and the other photos."""
    faces = [face for face in read_faces(data, sources) if face.overrun <= _MOST_OVERRUN]
    return with_surroundings(faces), read_other_photos(data, sources)


def is_kept_back(photo: Photo) -> bool:
    """Whether a photo is left out of training altogether, so that a card's figures can rest on it."""
    return zlib.crc32(photo.group.encode()) % (16 if photo.is_crop else 8) == 0
