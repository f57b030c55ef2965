"""What the recognition benchmarks share: their test sets, their rival and their tables.

The data folder holds `orl/s1/1.png` to `orl/s40/10.png`, `yale_b.npz`, `backgrounds/` and `faces/`.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from boostcascade import load_image
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Cover: TypeAlias = Callable[[int, np.random.Generator], Pixels]
"""Makes a square of a given side."""


class Labelled(NamedTuple):
    images: Pixels
    people: NDArray[np.int64]

    def where(self, mask: NDArray[np.bool_]) -> Labelled:
        return Labelled(self.images[mask], self.people[mask])


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    made.add_argument("data", type=Path, help="the data folder")
    return made


def print_row(*cells: object, is_header: bool = False) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")
    if is_header:
        print("|---" * len(cells) + "|")


def opencv_recognizer(method: str, gallery: Labelled) -> Any:
    """One of Eigen, Fisher and LBPH, trained at its defaults. Only the contrib wheel has `cv2.face`."""
    recognizer = getattr(import_module("cv2.face"), f"{method}FaceRecognizer_create")()
    recognizer.train(list(gallery.images), gallery.people)
    return recognizer


def orl(data: Path) -> Labelled:
    people = np.repeat(np.arange(1, 41), 10)
    files = [data / "orl" / f"s{person}" / f"{at % 10 + 1}.png" for at, person in enumerate(people)]
    return Labelled(np.array([load_image(file) for file in files]), people)


def split(faces: Labelled, random: np.random.Generator, enrolled: int = 5) -> tuple[Labelled, Labelled]:
    """Some of each person's images at random, and the rest."""
    chosen = np.zeros(len(faces.people), bool)
    for person in np.unique(faces.people):
        chosen[random.choice(np.flatnonzero(faces.people == person), enrolled, replace=False)] = True
    return faces.where(chosen), faces.where(~chosen)


def yale_b(data: Path) -> tuple[Labelled, Labelled]:
    """The images lit from within 12 degrees of the camera, and the rest."""
    with np.load(data / "yale_b.npz") as arrays:
        faces = Labelled(arrays["images"], arrays["person"])
        frontal = np.hypot(arrays["azimuth"], arrays["elevation"]) <= 12
    return faces.where(frontal), faces.where(~frontal)


def everyday_faces(data: Path) -> Pixels:
    """FairFace's crops, which come as sheets of 48-pixel tiles. Each is taken to be of another person."""
    sheets = [load_image(file) for file in sorted((data / "faces").glob("fairface-*.jpg"))]
    grids = [sheet.reshape(-1, 48, sheet.shape[1] // 48, 48).swapaxes(1, 2) for sheet in sheets]
    tiles = np.concatenate([grid.reshape(-1, 48, 48) for grid in grids])
    filled: Pixels = tiles[np.ptp(tiles, axis=(1, 2)) > 16]
    return filled


def black(side: int, _: np.random.Generator) -> Pixels:
    return np.zeros((side, side), np.uint8)


def noise(side: int, random: np.random.Generator) -> Pixels:
    return random.integers(0, 256, (side, side), np.uint8)


def pieces_of_photos(data: Path) -> Cover:
    photos = [load_image(file) for file in sorted((data / "backgrounds").glob("*.jpg"))[::25]]

    def piece(side: int, random: np.random.Generator) -> Pixels:
        photo = photos[random.integers(len(photos))]
        square: Pixels = photo[_square(photo, side, random)]
        return square

    return piece


def hidden(faces: Labelled, side: int, cover: Cover, random: np.random.Generator) -> Labelled:
    """With a square at a random place in each image."""
    images = faces.images.copy()
    for image in images:
        image[_square(image, side, random)] = cover(side, random)
    return Labelled(images, faces.people)


def _square(image: Pixels, side: int, random: np.random.Generator) -> tuple[slice, slice]:
    top, left = (random.integers(length - side + 1) for length in image.shape)
    return slice(top, top + side), slice(left, left + side)
