"""Crops in which every object sits the same way."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade.images import ImageInput, as_array

if TYPE_CHECKING:
    from boostcascade.detections import Detections

_MAX_SIDE = 4096
# A face's box is the square in which the eyes and the mouth lie at these heights.
_EYE_HEIGHT, _MOUTH_HEIGHT = 0.347, 0.732


def crops(found: Detections, image: ImageInput, size: int | tuple[int, int]) -> NDArray[np.uint8]:
    width, height = (size, size) if isinstance(size, int | np.integer) else size
    if not (1 <= width <= _MAX_SIDE and 1 <= height <= _MAX_SIDE):
        raise ValueError(f"a crop's sides must be from 1 to {_MAX_SIDE} pixels, not {size}")
    pixels = as_array(image)
    pixels = pixels[:, :, :3] if pixels.ndim == 3 else pixels
    out = np.empty((len(found), height, width, *pixels.shape[2:]), np.uint8)
    for index in range(len(found)):
        if found.landmarks is None:
            x, y, across, down = found.xywh[index].tolist()
            centre, turn = complex(x + across / 2, y + down / 2), 1j ** (-float(found.angles[index]) / 90)
        else:
            centre, turn, across = _face_frame(found.landmarks[index])
            down = across * height / width
        out[index] = _sample(pixels, centre, turn * across, turn * 1j * down, (width, height))
    return out


def _face_frame(landmarks: NDArray[np.float32]) -> tuple[complex, complex, float]:
    """The middle, the direction to the right and the side of the square that the landmarks imply."""
    eye, other_eye, _, corner, other_corner = (complex(x, y) for x, y in landmarks.tolist())
    eyes = (eye + other_eye) / 2
    down = ((corner + other_corner) / 2 - eyes) / (_MOUTH_HEIGHT - _EYE_HEIGHT) or 1j
    # The line of the eyes gives the roll best from the front; it shrinks, and so counts less, in profile.
    right = (other_eye - eye) / 0.4 + down / 1j
    turn, side = right / (abs(right) or 1), max(abs(down), abs(other_eye - eye) / 0.46)
    return eyes + turn * 1j * side * (0.5 - _EYE_HEIGHT), turn, side


def _sample(
    pixels: NDArray[np.uint8], centre: complex, across: complex, down: complex, size: tuple[int, int]
) -> NDArray[np.uint8]:
    """The parallelogram with these sides about `centre`. Beyond the image, its edge repeats."""
    reach = math.ceil((abs(across) + abs(down)) / 2) + 2
    left, top = round(centre.real) - reach, round(centre.imag) - reach
    rows = np.clip(np.arange(top, top + 2 * reach), 0, pixels.shape[0] - 1)
    columns = np.clip(np.arange(left, left + 2 * reach), 0, pixels.shape[1] - 1)
    # An affine transform does not filter, so a large object is first reduced.
    factor = max(1, int(min(abs(across) / size[0], abs(down) / size[1])))
    around = Image.fromarray(pixels[np.ix_(rows, columns)]).reduce(factor)
    origin = (centre - complex(left, top) - (across + down) / 2) / factor
    right, below = across / size[0] / factor, down / size[1] / factor
    matrix = (right.real, below.real, origin.real, right.imag, below.imag, origin.imag)
    return np.asarray(around.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC))
