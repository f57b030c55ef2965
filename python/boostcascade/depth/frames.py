"""The one way from a path, a PIL image or an array to a depth frame."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.images import ImageInput, is_pillow_image, opened

if TYPE_CHECKING:
    import PIL.Image

DepthInput: TypeAlias = ImageInput
Unit: TypeAlias = str | float | None

DEPTH_SUFFIXES = frozenset({".npy", ".pgm", ".png", ".tif", ".tiff"})

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_NOT_DEPTH = "this is {}, which holds no distances; give the camera's raw 16-bit or float frame"
# From near to far.
_COLOURS = np.array([[255, 244, 190], [250, 150, 50], [205, 55, 105], [100, 45, 160], [30, 50, 95]])


def load_depth(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read the values of a 16-bit PNG or PGM, a 16-bit or float TIFF, or a `.npy` file, as stored."""
    if Path(path).suffix.lower() != ".npy":
        with opened(path) as image:
            return _checked(_from_pillow(image))
    try:
        # Mapped, so that a header cannot ask for more memory than the file has data.
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise OSError(f"{os.fspath(path)}: not a whole .npy file of numbers ({error})") from None
    try:
        return np.array(_checked(mapped))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def as_frame(depth: DepthInput, unit: Unit = None, focal_px: float | None = None) -> _native.DepthFrame:
    """Convert to millimetres. With no unit, integers are millimetres and floats are metres."""
    if isinstance(depth, str | os.PathLike):
        values = load_depth(depth)
    elif is_pillow_image(depth):
        values = _checked(_from_pillow(depth))  # type: ignore[arg-type]
    elif hasattr(depth, "__array__"):
        values = _checked(np.ma.filled(depth, 0) if hasattr(depth, "mask") else np.asarray(depth))
    else:
        raise TypeError(
            f"a depth frame must be a NumPy array, a PIL image or a path, not {type(depth).__name__}"
        )
    millimetres = unit_in_millimetres(("m" if values.dtype.kind == "f" else "mm") if unit is None else unit)
    if values.dtype == np.int16:
        # Some tools store the camera's 16 bits as signed, which turns 65535 into -1.
        values = np.where(values == -1, np.int16(0), values)
    is_16_bit = values.dtype.kind == "u" and values.itemsize == 2
    return _native.DepthFrame(
        np.require(values, np.uint16 if is_16_bit else np.float32, ("C", "A")), millimetres, focal_px
    )


def unit_in_millimetres(unit: str | float) -> float:
    """The length of "mm", "cm", "m", or a number of metres such as a RealSense's depth scale."""
    try:
        millimetres = _MILLIMETRES.get(str(unit)) or 1000 * float(unit)
    except (TypeError, ValueError):
        millimetres = 0.0
    if not 1e-3 <= millimetres <= 1e4:
        raise ValueError(
            f'unit must be "mm", "cm", "m" or the metres in one step, such as 0.0002, not {unit!r}'
        )
    return millimetres


def colourise(depth: DepthInput, unit: Unit = None) -> NDArray[np.uint8]:
    """An RGB picture of a frame: yellow is its nearest part, blue its farthest, and black a hole."""
    millimetres = as_frame(depth, unit).millimetres()
    readings = millimetres[millimetres > 0]
    near, far = np.percentile(readings, [1, 99]) if readings.size else (1, 1)
    stops = np.geomspace(near, max(far, 1.3 * near), len(_COLOURS))
    depths = np.arange(int(millimetres.max(initial=0)) + 1)
    palette = np.stack([np.interp(depths, stops, channel) for channel in _COLOURS.T], axis=1).astype(np.uint8)
    palette[0] = 0
    return palette[millimetres]


def _from_pillow(image: PIL.Image.Image) -> NDArray[Any]:
    if image.mode in ("P", "PA"):
        raise ValueError(_NOT_DEPTH.format("a colour-mapped picture"))
    # Pillow stretches a PGM's values to 65535 as it decodes, and depths must stay as they are.
    tiles = getattr(image, "tile", None) if image.format == "PPM" and image.mode == "I" else None
    greatest = tiles[0][3][-1] if tiles and tiles[0][0] != "raw" else 65535
    values = np.array(image)
    return values if greatest == 65535 else np.rint(values * (greatest / 65535)).astype(np.uint16)


def _checked(values: NDArray[Any]) -> NDArray[Any]:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[:, :, 0]
    if values.ndim == 3 and values.shape[2] in (3, 4):
        raise ValueError(_NOT_DEPTH.format("a colour or colour-mapped picture"))
    if values.ndim != 2:
        raise ValueError(f"a depth frame must have shape (h, w), not {values.shape}")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"depths must be integers or floats, not {values.dtype}")
    if values.itemsize == 1:
        raise ValueError(_NOT_DEPTH.format("an 8-bit picture"))
    if values.size > _native.MAX_DEPTH_PIXELS:
        raise ValueError(
            f"a depth frame may have at most {_native.MAX_DEPTH_PIXELS:,} pixels, not {values.size:,}"
        )
    return values
