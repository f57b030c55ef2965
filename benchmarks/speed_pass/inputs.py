"""What is searched: photos from the data folder, and pictures that are no photos."""

from __future__ import annotations

import csv
import string
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

Pixels: TypeAlias = NDArray[np.uint8]

TINY, TINY_FACE, PHOTO, LARGE = "64x64 scenery", "64x64 face", "640x480", "24 MP"
COLOUR, STRIDED, LARGE_COLOUR = "1080p colour", "1080p colour, strided", "24 MP colour"
CROWD, NOISE, TEXT = "crowd", "640x480 noise", "1280x960 text"


def wall(photos: Sequence[Path], across: int, tile: tuple[int, int]) -> Image.Image:
    """A square grid of photos spread evenly through the list, each cut to fill its tile."""
    picture = Image.new("RGB", (across * tile[0], across * tile[1]))
    for index in range(across**2):
        with Image.open(photos[index * len(photos) // across**2]) as photo:
            corner = (index % across * tile[0], index // across * tile[1])
            picture.paste(ImageOps.fit(photo, tile, centering=(0.5, 0.2)), corner)
    return picture


@cache
def pixels(data: Path, name: str) -> Pixels:
    """Grey, or in OpenCV's order of colours."""
    if name == STRIDED:  # What `rgb[top:, left:, ::-1]` gives.
        return np.pad(pixels(data, COLOUR)[..., ::-1], ((8, 0), (8, 0), (0, 0)))[8:, 8:, ::-1]
    if name in (COLOUR, LARGE_COLOUR):
        return np.asarray(picture(data, name))[..., ::-1].copy()
    return np.array(picture(data, name).convert("L"))


@cache
def picture(data: Path, name: str) -> Image.Image:
    photos = sorted((data / "fddb").glob("*.jpg"))
    makers = {
        TINY: lambda: Image.open(min((data / "backgrounds").glob("*.jpg"))).resize((64, 64)),
        TINY_FACE: lambda: Image.open(data / "orl/s1/1.png").resize((64, 64)),
        PHOTO: lambda: wall(photos, 2, (320, 240)),
        COLOUR: lambda: wall(photos, 3, (640, 360)),
        LARGE: lambda: picture(data, LARGE_COLOUR),
        LARGE_COLOUR: lambda: wall(photos, 8, (750, 500)),
        CROWD: lambda: _crowd(data / "people"),
        NOISE: lambda: Image.fromarray(np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)),
        TEXT: _page,
    }
    return makers[name]()


def clustered_boxes(count: int) -> NDArray[np.int32]:
    """As a scan leaves them: about ten around each object."""
    random = np.random.default_rng(0)
    reach = 60 * np.sqrt(count)
    objects = random.uniform((0, 0, 24), (reach, reach, 120), (count // 10, 3))[:, [0, 1, 2, 2]]
    return np.array(random.choice(objects, count) + random.normal(0, 2, (count, 4)), np.int32)


def _crowd(folder: Path) -> Image.Image:
    """The photo with the most faces of 24 px or more."""
    with (folder / "boxes.csv").open(newline="") as file:
        faces = Counter(row["image"] for row in csv.DictReader(file) if float(row["w"] or 0) >= 24)
    return Image.open(folder / faces.most_common(1)[0][0])


def _page() -> Image.Image:
    letters = np.random.default_rng(0).choice([*string.ascii_letters, *" " * 10], (46, 150))
    page = Image.new("L", (1280, 960), 245)
    ImageDraw.Draw(page).multiline_text((16, 16), "\n".join(map("".join, letters)), 20, font_size=16)
    return page
