"""``groupRectangles``, and OpenCV's way of returning arrays."""

import operator
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native import group_rectangles

# OpenCV returns an empty tuple in place of an empty array.
Integers: TypeAlias = NDArray[np.int32] | tuple[()]
Reals: TypeAlias = NDArray[np.float64] | tuple[()]

_INT32_MAX = 2**31 - 1


def count(value: SupportsIndex, name: str) -> int:
    """A whole number, brought into the range from 0 to OpenCV's largest."""
    try:
        return min(max(operator.index(value), 0), _INT32_MAX)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None


def groupRectangles(rectList: ArrayLike, groupThreshold: int, eps: float = 0.2) -> tuple[Integers, Integers]:
    """Average alike (x, y, w, h) boxes; return the groups of more than `groupThreshold`, and their sizes."""
    boxes = np.asarray(() if rectList is None else rectList)
    if boxes.size == 0:
        return (), ()
    if boxes.dtype.kind not in "iu" or boxes.ndim != 2:
        raise TypeError("rectList must be a list of rectangles, each of four whole numbers")
    # Always a copy, as the native code cannot read unaligned rows, such as a record array's.
    narrow = boxes.astype(np.int32)
    if boxes.dtype != np.int32 and (narrow != boxes).any():
        raise ValueError("rectList has a value that does not fit in 32 bits")
    groups, sizes, _ = group_rectangles(narrow, count(groupThreshold, "groupThreshold"), eps)
    return (groups, sizes) if len(groups) else ((), ())
