"""From a caller's images and names to the forms that a gallery keeps."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade._native import FACE_SIDE
from boostcascade.images import ImageInput, as_array, is_pillow_image

Name: TypeAlias = str | int | float
Faces: TypeAlias = NDArray[np.uint8]
"""`(n, FACE_SIDE, FACE_SIDE)` grey pixels."""

MAX_NAME_LENGTH = 1000


def as_faces(images: Iterable[ImageInput]) -> Faces:
    """Make each crop grey, and stretch it to the square that is matched."""
    if _is_one_image(images):
        raise TypeError("give a list of face crops, or an array (n, h, w); put a single image in a list")
    return np.array([_as_face(image) for image in images], np.uint8).reshape(-1, FACE_SIDE, FACE_SIDE)


def as_name(name: Any) -> Name:
    plain = name.item() if isinstance(name, np.generic) else name
    if not isinstance(plain, str | int | float):
        raise TypeError(f"a name must be a string or a number, not {type(plain).__name__}")
    if isinstance(plain, float) and not math.isfinite(plain):
        raise ValueError(f"{plain} cannot be a name")
    if len(str(plain)) > MAX_NAME_LENGTH:
        raise ValueError(f"a name can have at most {MAX_NAME_LENGTH} characters")
    return plain


def sort_key(name: Name) -> tuple[bool, Name]:
    """Numbers come before strings."""
    return isinstance(name, str), name


def _is_one_image(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    return isinstance(images, str | os.PathLike) or is_pillow_image(images)


def _as_face(image: ImageInput) -> NDArray[np.uint8]:
    pixels = as_array(image)
    if pixels.size == 0:
        raise ValueError(f"a face of shape {pixels.shape} has no pixels")
    if pixels.shape == (FACE_SIDE, FACE_SIDE):
        return pixels
    picture = Image.fromarray(pixels)
    grey = picture if pixels.ndim == 2 else picture.convert("L")
    return np.asarray(grey.resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BICUBIC))
