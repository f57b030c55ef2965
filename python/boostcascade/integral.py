"""Integral images of a uint8 grey image.

Each is a uint32 array with one more row and column than the image. Entries wrap at 32 bits; a
rectangle's sum, taken in uint32, is still exact as long as it fits.

>>> upright(np.array([[1, 2], [3, 4]], np.uint8)).tolist()
[[0, 0, 0], [0, 1, 3], [0, 4, 10]]
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import integral_image

__all__ = ["squared", "tilted", "upright"]


def upright(image: ArrayLike) -> NDArray[np.uint32]:
    """Entry ``[y, x]`` is the sum of ``image[:y, :x]``."""
    return _table(image, "upright")


def squared(image: ArrayLike) -> NDArray[np.uint32]:
    """Entry ``[y, x]`` is the sum of the squares of ``image[:y, :x]``."""
    return _table(image, "squared")


def tilted(image: ArrayLike) -> NDArray[np.uint32]:
    """Entry ``[y, x]`` is the sum of the right-angled triangle that widens up from ``image[y-1, x-1]``."""
    return _table(image, "tilted")


def _table(image: ArrayLike, kind: str) -> NDArray[np.uint32]:
    pixels = np.ascontiguousarray(image)
    if pixels.dtype.type is not np.uint8:
        raise TypeError(f"the image must be an array of uint8, not {pixels.dtype}")
    return integral_image(pixels, kind)
