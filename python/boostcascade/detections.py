"""What a detector found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boostcascade._extras import import_extra
from boostcascade.images import ImageInput

if TYPE_CHECKING:
    import PIL.Image
    import supervision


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
    ids: NDArray[np.int64] | None = field(default=None, kw_only=True)
    """`(n,)`: in a video, a number that an object keeps from frame to frame."""
    bridged: NDArray[np.bool_] | None = field(default=None, kw_only=True)
    """`(n,)`: in a video, whether the box was carried on from earlier frames and not found in this one."""
    image_size: tuple[int, int] | None = field(default=None, kw_only=True)
    """The width and height of the image that was searched."""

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

    def draw(self, image: ImageInput) -> PIL.Image.Image:
        """An RGB copy of the image with the boxes, their scores and their landmarks."""
        from boostcascade.drawing import draw

        return draw(image, self)

    def to_supervision(self) -> supervision.Detections:
        """A copy as supervision's `Detections`, all of class 0. Other arrays, as `angles`, go in `data`."""
        data = {name: array.copy() for name, array in self._arrays().items() if name != "xywh"}
        converted: supervision.Detections = import_extra("supervision", "supervision").Detections(
            xyxy=self.xyxy,
            confidence=data.pop("scores"),
            class_id=np.zeros(len(self), int),
            tracker_id=data.pop("ids", None),
            data=data,
        )
        return converted

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """The rows of one or more results for the same image and model, in the order given."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()
        }
        return replace(parts[0], **arrays)

    def _arrays(self) -> dict[str, Any]:
        values = ((one.name, getattr(self, one.name)) for one in fields(self))
        return {name: value for name, value in values if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int | slice | Sequence[int] | NDArray[Any]) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, **{name: array[rows] for name, array in self._arrays().items()})

    def __iter__(self) -> Iterator[Detections]:
        return (self[row : row + 1] for row in range(len(self)))

    def __repr__(self) -> str:
        shown = [
            f"{w:.0f}x{h:.0f} at ({x:.0f}, {y:.0f}) score {score:.2f}"
            for (x, y, w, h), score in zip(self.xywh[:3], self.scores[:3], strict=True)
        ]
        if self.ids is not None:
            shown = [f"#{number} {text}" for number, text in zip(self.ids, shown, strict=False)]
        more = [f"and {len(self) - 3} more"] if len(self) > 3 else []
        return f"<Detections: {'; '.join(shown + more) or 'none'}>"
