"""Basis images, as a picture."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image


def draw_bases(bases: ArrayLike, shape: tuple[int, int], columns: int = 10) -> Image.Image:
    """A sheet of a method's `bases_`, each of `shape` (height, width) and at full contrast. Zero is grey."""
    tiles = np.asarray(bases, float).reshape(-1, *shape)
    peaks = np.abs(tiles).max(axis=(1, 2), keepdims=True)
    levels = np.rint(128 + 127 * tiles / np.where(peaks > 0, peaks, 1)).astype(np.uint8)
    height, width = shape[0] + 1, shape[1] + 1
    sheet = Image.new("L", (columns * width - 1, -(-len(tiles) // columns) * height - 1), "white")
    for at, tile in enumerate(levels):
        sheet.paste(Image.fromarray(tile), (at % columns * width, at // columns * height))
    return sheet
