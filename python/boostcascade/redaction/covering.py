"""The rectangles to cover, and the covering itself."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade.detections import Detections

Style: TypeAlias = Literal["fill", "pixelate", "blur"]
STYLES: tuple[Style, ...] = get_args(Style)
Covers: TypeAlias = NDArray[np.float64]
"""`(n, 4)`: left, top, right and bottom. They may reach out of the image."""

FILL = 96
# Pixels on each side beside the margin: a small box is the least well placed, and costs least to enlarge.
_PADDING = 5
# Both softer styles are drawn from this many cells along a cover's longer side, whatever its size.
_CELLS = 6


def covers_of(found: Detections, margin: float) -> Covers:
    """Each box with `margin` times its size added on every side, and at least its bounds when rolled."""
    size = found.xywh[:, 2:].astype(np.float64)
    centre, roll = found.xywh[:, :2] + size / 2, np.radians(found.angles)[:, None]
    # The bounds of an ellipse: those of a turned rectangle would mostly add background at the corners.
    turned = np.hypot(size * np.cos(roll), size[:, ::-1] * np.sin(roll))
    half = np.maximum(turned, size) * (0.5 + margin) + _PADDING
    return np.hstack([centre - half, centre + half])


def in_pixels(covers: Covers, size: tuple[int, int]) -> NDArray[np.int64]:
    """Rounded outwards and clipped to an image's size, without those that are then empty."""
    edges = np.clip(np.hstack([np.floor(covers[:, :2]), np.ceil(covers[:, 2:])]), 0, size * 2).astype(
        np.int64
    )
    return np.asarray(edges[(edges[:, 2:] > edges[:, :2]).all(axis=1)])


def cover(pixels: NDArray[np.uint8], edges: NDArray[np.int64], style: Style) -> float:
    """Cover rectangles in place, and return the share of the image that they take."""
    is_covered = np.zeros(pixels.shape[:2], bool)
    for left, top, right, bottom in edges.tolist():
        part = pixels[top:bottom, left:right]
        is_covered[top:bottom, left:right] = True
        if part.ndim == 3:
            part[:, :, 3:] = 255  # An alpha channel can hold a likeness too.
            part = part[:, :, :3]
        part[...] = FILL if style == "fill" else _coarse(part, smooth=style == "blur")
    return float(np.count_nonzero(is_covered) / max(is_covered.size, 1))


def _coarse(part: NDArray[np.uint8], *, smooth: bool) -> NDArray[np.uint8]:
    """Enlarged from a few means. A true blur of the pixels could be undone by deconvolution."""
    picture = Image.fromarray(part)
    across, down = (max(1, round(_CELLS * side / max(picture.size))) for side in picture.size)
    cells = picture.resize((across, down), Image.Resampling.BOX)
    return np.asarray(cells.resize(picture.size, Image.Resampling["BICUBIC" if smooth else "NEAREST"]))
