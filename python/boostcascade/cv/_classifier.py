"""``CascadeClassifier`` and its thread setting."""

import operator
import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._native import ModelError, XmlClassifier
from ..images import check_size
from ._files import read_xml
from ._grouping import Integers, Reals, count

Filename: TypeAlias = str | os.PathLike[str]
Size: TypeAlias = Sequence[int] | None

_EVERY_CORE = 0
_threads = _EVERY_CORE


def setNumThreads(nthreads: int) -> None:
    """Limit the threads of each later detection. 0 or 1 is the caller alone; below 0 is every core."""
    global _threads
    _threads = max(count(nthreads, "nthreads"), 1) if nthreads >= 0 else _EVERY_CORE


def getNumThreads() -> int:
    """The limit that `setNumThreads` set, or else the number of cores."""
    return _threads or os.cpu_count() or 1


def _size(size: Size, name: str) -> tuple[int, int]:
    try:
        width, height = (0, 0) if size is None else map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be two whole numbers, (width, height), not {size!r}") from None
    # A negative side is smaller than any window, as 1 is; 0 would mean no limit.
    return count(width if width >= 0 else 1, name), count(height if height >= 0 else 1, name)


class CascadeClassifier:
    """A Haar or LBP cascade from an OpenCV XML file. It can be pickled, and shared between threads.

    Unlike OpenCV's, the constructor raises `FileNotFoundError` for a missing file.
    """

    def __init__(self, filename: Filename | None = None) -> None:
        self._native: XmlClassifier | None = None
        if filename is not None:
            self._open(filename)

    def _open(self, filename: Filename) -> None:
        name = os.fsdecode(filename)
        try:
            self._native = XmlClassifier(read_xml(name))
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None

    def load(self, filename: Filename) -> bool:
        """Replace the cascade. Return False if the file cannot be read; raise `ModelError` if it is bad."""
        self._native = None
        try:
            self._open(filename)
        except OSError:
            return False
        return True

    def empty(self) -> bool:
        """Whether no cascade is loaded."""
        return self._native is None

    def getOriginalWindowSize(self) -> tuple[int, int]:
        """The width and height of the smallest box that the cascade can find."""
        return self._loaded().window

    def detectMultiScale(
        self,
        image: ArrayLike,
        scaleFactor: float = 1.1,
        minNeighbors: int = 3,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> Integers:
        """The (x, y, w, h) boxes in a uint8 grey, BGR or BGRA image; an empty tuple if there are none."""
        return self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)[0]

    def detectMultiScale2(
        self,
        image: ArrayLike,
        scaleFactor: float = 1.1,
        minNeighbors: int = 3,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> tuple[Integers, Integers]:
        """The boxes, and the number of windows that make up each."""
        return self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)[:2]

    def detectMultiScale3(
        self,
        image: ArrayLike,
        scaleFactor: float = 1.1,
        minNeighbors: int = 3,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
        outputRejectLevels: bool = False,
    ) -> tuple[Integers, Integers, Reals]:
        """The boxes, the number of stages once for each, and each one's best last-stage sum.

        OpenCV fails without ``outputRejectLevels=True``; here it makes no difference.
        """
        boxes, _, weights = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        return boxes, np.full(len(boxes), self._loaded().stage_count, np.int32) if len(boxes) else (), weights

    def _loaded(self) -> XmlClassifier:
        if (native := self._native) is None:
            raise ValueError("the classifier is empty: no cascade is loaded")
        return native

    def _detect(
        self, image: ArrayLike, factor: float | None, neighbours: int | None, least: Size, most: Size
    ) -> tuple[Integers, Integers, Reals]:
        native = self._loaded()
        # `cv2.imread` gives None for a bad path, and OpenCV finds nothing in it.
        pixels = np.empty((0, 0), np.uint8) if image is None else np.asarray(image)
        if pixels.dtype != np.uint8:
            raise TypeError(f"the image must be an array of uint8, not {pixels.dtype}")
        if pixels.ndim > 1:
            check_size(pixels.shape[1], pixels.shape[0])
        found = native.detect(
            np.ascontiguousarray(pixels),
            1.1 if factor is None else factor,
            3 if neighbours is None else count(neighbours, "minNeighbors"),
            _size(least, "minSize"),
            _size(most, "maxSize"),
            _threads,
        )
        return found if len(found[0]) else ((), (), ())
