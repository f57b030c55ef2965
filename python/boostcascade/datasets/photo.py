"""One image and its boxes."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boostcascade.datasets.annotations import DatasetError
from boostcascade.images import ImageInput, as_array, load_image


@dataclass(frozen=True, slots=True, eq=False)
class Photo:
    """An image with its boxes, as `x, y, w, h` in the pixels that `load()` returns."""

    source: Path | NDArray[np.uint8]
    size: tuple[int, int]
    """Width and height."""
    boxes: NDArray[np.float32]
    """The objects, `(n, 4)`."""
    ignore: NDArray[np.float32]
    """Regions that are neither object nor background, `(m, 4)`."""
    is_crop: bool = False
    """The image is the object: one box covers it, and it has no background to mine."""
    group: str = ""
    """Photos of one group are held out together."""
    drawn: NDArray[np.float64] | None = None
    """Rows of `x, y, w, h, ignored` as annotated, before any box was clipped or skipped."""
    unclipped: NDArray[np.float32] | None = None
    """`boxes` before they were clipped, if any was."""
    landmarks: NDArray[np.float32] | None = None
    """`(n, 5, 2)`: for each object the eyes, the nose and the mouth's corners, each pair from the left."""

    @classmethod
    def from_array(
        cls,
        pixels: ImageInput,
        boxes: ArrayLike = (),
        ignore: ArrayLike = (),
        group: str | None = None,
        *,
        is_crop: bool = False,
    ) -> Photo:
        """Wrap pixels in memory, with the boxes as given. By default, equal pixels share a group."""
        array = as_array(pixels)
        if array.ndim == 3 and array.shape[2] == 4:
            array = np.ascontiguousarray(array[:, :, :3])
        if array.size == 0:
            raise DatasetError(f"an image of shape {array.shape} has no pixels")
        height, width = array.shape[:2]
        return cls(
            array,
            (width, height),
            box_array([0, 0, width, height] if is_crop else boxes).astype(np.float32),
            box_array(ignore).astype(np.float32),
            is_crop,
            f"pixels:{zlib.crc32(array.data):08x}" if group is None else group,
        )

    @property
    def name(self) -> str:
        """What to call the photo in a message."""
        return str(self.source) if isinstance(self.source, Path) else f"array {self.group}"

    def load(self) -> NDArray[np.uint8]:
        """Decode the pixels: grey `(h, w)` or RGB `(h, w, 3)`. Nothing is cached."""
        return load_image(self.source) if isinstance(self.source, Path) else self.source

    def as_drawn(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The objects and the ignored regions as annotated, which is what a detector is scored against."""
        if self.drawn is None:
            return self.boxes.astype(np.float64), self.ignore.astype(np.float64)
        ignored = self.drawn[:, 4] != 0
        return self.drawn[~ignored, :4], self.drawn[ignored, :4]

    def as_background(self) -> Photo:
        """The same image with its objects ignored, so that only what is around them is used."""
        ignore = np.concatenate([self.boxes, self.ignore])
        return replace(
            self,
            boxes=self.boxes[:0],
            ignore=ignore,
            is_crop=False,
            drawn=None,
            unclipped=None,
            landmarks=None,
        )


def box_array(boxes: ArrayLike) -> NDArray[np.float64]:
    """Check a caller's boxes, or single box, and give them the shape `(n, 4)`."""
    try:
        array = np.asarray(boxes, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DatasetError(f"boxes must be rows of x, y, w, h: {error}") from None
    if array.size and (array.ndim not in (1, 2) or array.shape[-1] != 4):
        raise DatasetError(f"boxes must be rows of x, y, w, h, but their shape is {array.shape}")
    if not np.isfinite(array).all():
        raise DatasetError("a box holds NaN or infinity")
    return array.reshape(-1, 4)
