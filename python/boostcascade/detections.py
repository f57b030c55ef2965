"""What a detector found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade.images import ImageInput


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Detections:
    """Parallel arrays with a row per object, best first. An index, a slice or a mask gives a part."""

    xywh: NDArray[np.float32]
    """`(n, 4)`: left, top, width and height, in the image's own pixels and clipped to it."""
    scores: NDArray[np.float32]
    """`(n,)`: from 0 to 1; higher is surer."""
    angles: NDArray[np.float32]
    """`(n,)`: the roll in degrees, counter-clockwise. A rolled object keeps its upright box."""
    landmarks: NDArray[np.float32] | None = None
    """`(n, points, 2)`, or None where the model has none."""
    distances: NDArray[np.float32] | None = None
    """`(n,)`: metres along the optical axis, or None where the image was not a depth frame."""
    positions: NDArray[np.float32] | None = None
    """`(n, 3)`: metres right of, below and ahead of a depth camera whose focal length is known."""

    @property
    def xyxy(self) -> NDArray[np.float32]:
        """`(n, 4)`: left, top, right and bottom."""
        return np.hstack([self.xywh[:, :2], self.xywh[:, :2] + self.xywh[:, 2:]])

    def crops(self, image: ImageInput, size: int | tuple[int, int]) -> NDArray[np.uint8]:
        """Each object upright, as `(n, height, width)` or `(n, height, width, 3)`; `size` is a side or both.

        With landmarks, faces are aligned: the eyes lie at 0.35 of a square's height, the mouth at 0.73.
        """
        from boostcascade.alignment import crops

        return crops(self, image, size)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int | slice | Sequence[int] | NDArray[Any]) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        optional = (self.landmarks, self.distances, self.positions)
        parts = (None if array is None else array[rows] for array in optional)
        return Detections(self.xywh[rows], self.scores[rows], self.angles[rows], *parts)

    def __iter__(self) -> Iterator[Detections]:
        return (self[row : row + 1] for row in range(len(self)))

    def __repr__(self) -> str:
        shown = [
            f"{w:.0f}x{h:.0f} at ({x:.0f}, {y:.0f}) score {score:.2f}"
            for (x, y, w, h), score in zip(self.xywh[:3], self.scores[:3], strict=True)
        ]
        more = [f"and {len(self) - 3} more"] if len(self) > 3 else []
        return f"<Detections: {'; '.join(shown + more) or 'none'}>"
