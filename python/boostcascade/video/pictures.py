"""A decoded frame as a player shows it: upright, and with square pixels."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade.images import ImageHeader, upright

if TYPE_CHECKING:
    import av

# In these the first plane is the grey image, so it needs no conversion.
_LUMA_FIRST = frozenset(
    {"gray", "nv12", "nv21", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
)


@dataclass(frozen=True, slots=True)
class Picture:
    decoded: av.VideoFrame
    index: int
    stamp: int
    """In the stream's time base, and greater than the one before."""
    time: float
    orientation: int
    """As in EXIF."""
    pixel_aspect: Fraction

    @property
    def _stored_size(self) -> tuple[int, int]:
        """With square pixels. The width stays even, as most encoders need."""
        width, height = self.decoded.width, self.decoded.height
        return (width if self.pixel_aspect == 1 else 2 * round(width * self.pixel_aspect / 2)), height

    @property
    def size(self) -> tuple[int, int]:
        return ImageHeader(self._stored_size, self.orientation).size

    def rgb(self) -> NDArray[np.uint8]:
        return self._upright(self._converted("rgb24"))

    def grey(self) -> NDArray[np.uint8]:
        frame = self.decoded
        if frame.format.name not in _LUMA_FIRST or self.pixel_aspect != 1:
            return self._upright(self._converted("gray"))
        plane = frame.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(frame.height, plane.line_size)
        return self._upright(rows[:, : frame.width])

    def _converted(self, pixel_format: str) -> NDArray[np.uint8]:
        width, height = self._stored_size
        frame = self.decoded.reformat(width, height, pixel_format, threads=1)
        # Without a conversion these are the decoder's own pixels, which later frames are built from.
        return (np.array if frame is self.decoded else np.asarray)(frame.to_ndarray(), np.uint8)

    def _upright(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self.orientation == 1:
            return pixels
        return np.array(upright(Image.fromarray(pixels), self.orientation))


def orientation_of(frame: av.VideoFrame) -> int:
    """The frame's display matrix as an EXIF orientation."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return {(True, True): 1, (False, True): 2, (False, False): 3, (True, False): 4}[a >= 0, d >= 0]
    return {(True, True): 5, (True, False): 6, (False, False): 7, (False, True): 8}[b > 0, c > 0]
