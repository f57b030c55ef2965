"""What was found, saved as a picture each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade.cli import pictures
from boostcascade.cli.inputs import Listing
from boostcascade.detections import Detections
from boostcascade.folders import is_video
from boostcascade.outputs import Inputs

if TYPE_CHECKING:
    from boostcascade.video import Frame

# A track that has been out of sight for this many frames is taken to have ended.
_FRAMES_TO_WAIT = 300


class Crops:
    """The objects of `a.jpg` become `a_1.jpg`, `a_2.jpg` and so on; a video's are numbered by their ids."""

    def __init__(
        self, listing: Listing, folder: str, size: int | None, inputs: Inputs, overwrite: bool
    ) -> None:
        names = (f"{name}.jpg" if is_video(name) else name for name in listing.names())
        self._bases = pictures.files_in(Path(folder), names, pictures.FORMATS)
        self._size, self._inputs, self._overwrite = size, inputs, overwrite
        for index in range(len(self._bases)):
            self._checked(index, 1)

    def save_photo(self, index: int, pixels: NDArray[np.uint8], found: Detections) -> None:
        for number, one in enumerate(found, 1):
            pictures.save(self._cut(pixels, one), self._checked(index, number))

    def saving_video(self, index: int, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Pass the frames on, and save each track's surest sighting."""
        best: dict[int, tuple[float, Image.Image]] = {}
        last_seen: dict[int, int] = {}
        saved: set[int] = set()

        def save(numbers: list[int]) -> None:
            for number in numbers:
                pictures.save(best.pop(number)[1], self._checked(index, number))
                saved.add(number)

        try:
            for frame in frames:
                for one in frame.found:
                    assert one.ids is not None and one.bridged is not None
                    number, score = int(one.ids[0]), float(one.scores[0])
                    last_seen[number] = frame.index
                    if number not in saved and not one.bridged[0] and score > best.get(number, (-1,))[0]:
                        best[number] = score, self._cut(frame.image, one)
                save([number for number in best if frame.index - last_seen[number] > _FRAMES_TO_WAIT])
                yield frame
        finally:
            save(list(best))

    def _cut(self, pixels: NDArray[np.uint8], one: Detections) -> Image.Image:
        if self._size:
            return Image.fromarray(one.crops(pixels, self._size)[0])
        left, top, right, bottom = one.xyxy[0].tolist()
        return Image.fromarray(pixels[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].copy())

    def _checked(self, index: int, number: int) -> Path:
        base = self._bases[index]
        file = base.with_stem(f"{base.stem}_{number}")
        self._inputs.check([file], overwrite=self._overwrite)
        return file
