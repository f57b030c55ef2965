"""The one way from a path, a PIL image or an array to 8-bit pixels."""

from __future__ import annotations

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from boostcascade._extras import import_extra

if TYPE_CHECKING:
    import PIL.Image

ImageInput: TypeAlias = Union[NDArray[Any], "PIL.Image.Image", str, os.PathLike[str]]

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"}
    | {".heic", ".heif", ".hif", ".jpe", ".mpo", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 2**28
FILE_ERRORS = (OSError, ValueError, ImportError)
"""What one bad file can raise, which need not stop a job over many."""

_PILLOW_DEFAULT_LIMIT = 2**30 // 12
_ORIENTATION_TAG, _TIFF_WIDTH_TAG, _TIFF_HEIGHT_TAG = 0x0112, 256, 257
# Cubic and Lanczos resampling overshoot 0..1 by a few tenths; pixels that run to 255 are a mistake.
_FLOAT_OVERSHOOT = 0.3
# A float file with nothing brighter than this runs from 0 to 1, with highlights above white.
_FLOAT_HIGHLIGHTS = 4
# An EXIF block is at most 64 KiB, and a PNG may keep it after the pixels.
_PNG_TAIL_BYTES = 70_000
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What Pillow's readers raise on a damaged file, the last two on seeking a later frame.
_DAMAGE = (OSError, SyntaxError, EOFError, RuntimeError, struct.error, TypeError, LookupError)
_UINT8 = np.dtype(np.uint8)


class ImageHeader(NamedTuple):
    """What a file says about its pixels."""

    stored_size: tuple[int, int]
    """Width and height before EXIF rotation."""
    orientation: int
    """The EXIF orientation, 1 to 8."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as `load_image` returns them."""
        width, height = self.stored_size
        return (height, width) if self.orientation >= 5 else (width, height)


class ReducedImage(NamedTuple):
    """A photo's upright pixels, perhaps decoded at a fraction of its size."""

    pixels: NDArray[np.uint8]
    size: tuple[int, int]
    """The photo's own width and height."""
    factor: int = 1
    """The photo's pixels across each of these."""
    origin: tuple[int, int] = (0, 0)
    """Where these pixels start in the photo's. They overhang it if `factor` does not divide its size."""


def load_image(path: str | os.PathLike[str]) -> NDArray[np.uint8]:
    """Decode a file to upright grey `(h, w)` or RGB `(h, w, 3)` pixels.

    Raises OSError for a missing, truncated or non-image file, and ValueError for one of more than
    `MAX_PIXELS` pixels or with values out of range.
    """
    with opened(path) as image:
        return _from_pillow(image)


def load_reduced(path: str | os.PathLike[str], factor: int, *, grey: bool) -> ReducedImage:
    """As `load_image`, but perhaps `grey`, and a JPEG is decoded `factor` (1, 2, 4 or 8) times smaller."""
    with opened(path) as image:
        width, height = image.size
        if factor == 1 or image.format not in ("JPEG", "MPO") or min(width, height) < factor:
            pixels = _from_pillow(image, grey=grey)
            return ReducedImage(pixels, (pixels.shape[1], pixels.shape[0]))
        header = ImageHeader(image.size, _orientation(image.getexif()))
        image.draft("L" if grey else None, (width // factor, height // factor))
        pixels = _from_pillow(image, grey=grey)
    # The overhang is at the stored right and bottom, which turning upright may bring to the left and top.
    width, height = header.size
    left = width - factor * pixels.shape[1] if header.orientation in (2, 3, 6, 7) else 0
    top = height - factor * pixels.shape[0] if header.orientation in (3, 4, 7, 8) else 0
    return ReducedImage(pixels, header.size, factor, (left, top))


def read_header(path: str | os.PathLike[str]) -> ImageHeader:
    """Read a file's size and rotation. Only a JPEG or PNG that ends oddly is decoded, to check it."""
    from PIL import Image

    with opened(path) as image:
        size = image.size
        if image.format == "TIFF":  # Some versions of Pillow report a TIFF's size after rotation.
            tags = image.getexif()
            size = (int(tags[_TIFF_WIDTH_TAG]), int(tags[_TIFF_HEIGHT_TAG]))
        elif _needs_decoding(Path(path), image.format):
            image.load()
        # The PNG class's own getexif() would decode every pixel.
        exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        return ImageHeader(size, _orientation(exif))


def as_array(image: ImageInput) -> NDArray[np.uint8]:
    """Give C-contiguous 8-bit pixels of shape `(h, w)`, `(h, w, 3)` or `(h, w, 4)`.

    An array that is so already is returned as it is. uint16 runs from 0 to 65535, floats from 0 to 1,
    and other integers from 0 to 255.
    """
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, (str, os.PathLike)):
        return load_image(image)
    if is_pillow_image(image):
        return _from_pillow(image)
    if image is None:
        raise TypeError("the image is None: did reading it fail?")
    if hasattr(image, "__array__"):
        return _from_array(np.asarray(image))
    raise TypeError(f"an image must be a NumPy array, a PIL image or a path, not {type(image).__name__}")


def check_size(width: int, height: int) -> None:
    """Refuse an image before it is decoded or copied, as a mapped or broadcast array may be of any size."""
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def is_pillow_image(value: object) -> bool:
    """Test for a PIL image without paying for Pillow's import."""
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[PIL.Image.Image]:
    """Open a file with Pillow, and put its name on whatever goes wrong while it is open."""
    from PIL import Image, UnidentifiedImageError

    # Pillow's default refuses a 200-megapixel phone photo. A limit that the application set is kept.
    if Image.MAX_IMAGE_PIXELS == _PILLOW_DEFAULT_LIMIT:
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        if _is_heif(file.peek(64)[:64]):
            try:
                import_extra("pillow_heif", "heic").register_heif_opener()
            except ImportError as error:
                raise ImportError(f"{name}: {error}") from error
        try:
            with Image.open(file) as image:
                check_size(image.width, image.height)
                yield image
        except UnidentifiedImageError:
            raise OSError(f"{name}: not an image, or not in a format that Pillow reads") from None
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise ValueError(f"{name}: over the limit on pixels: {error}") from None
        except _DAMAGE as error:
            raise OSError(f"{name}: the image is damaged or truncated ({error})") from error
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error


def _is_heif(start: bytes) -> bool:
    return start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and b"avif" not in start


def _needs_decoding(path: Path, file_format: str | None) -> bool:
    """Whether the file's end hints at truncation, or at EXIF data that the header does not show."""
    if file_format not in ("JPEG", "PNG"):
        return False
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END)
        file.seek(max(0, length - (_PNG_TAIL_BYTES if file_format == "PNG" else 2)))
        tail = file.read()
    if file_format == "JPEG":
        return tail != b"\xff\xd9"
    return tail[-8:-4] != b"IEND" or any(mark in tail for mark in (b"eXIf", b"Raw profile", b"adobe.xmp"))


def _orientation(exif: PIL.Image.Exif) -> int:
    value = exif.get(_ORIENTATION_TAG)
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def upright(image: PIL.Image.Image, orientation: int | None = None) -> PIL.Image.Image:
    """The image as a viewer shows it, by an EXIF orientation: by default its own."""
    from PIL.Image import Transpose

    image.load()  # First, because Pillow turns a TIFF upright itself and then drops the tag.
    turn = {
        2: Transpose.FLIP_LEFT_RIGHT,
        3: Transpose.ROTATE_180,
        4: Transpose.FLIP_TOP_BOTTOM,
        5: Transpose.TRANSPOSE,
        6: Transpose.ROTATE_270,
        7: Transpose.TRANSVERSE,
        8: Transpose.ROTATE_90,
    }.get(orientation or _orientation(image.getexif()))
    return image if turn is None else image.transpose(turn)


def _from_pillow(image: PIL.Image.Image, *, grey: bool = False) -> NDArray[np.uint8]:
    from_16_bit_file = image.format in ("PNG", "PPM")
    if grey and image.mode == "RGB":  # The scanner's own luma, and a third as much to turn and to copy.
        image.load()
        image = upright(image.convert("L"), _orientation(image.getexif()))
    else:
        image = upright(image)
    if image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode in ("P", "PA"):  # Straight to RGB, Pillow warns about a palette's transparency.
        image = image.convert("RGBA").convert("RGB")
    elif image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
        image = image.convert("RGB")
    pixels = np.array(image)
    # Pillow widens some 16-bit files to 32 bits.
    if image.mode == "I" and pixels.size and pixels.min() >= 0:
        brightest = pixels.max()
        if brightest <= 65535 and (from_16_bit_file or brightest > 255):
            pixels = pixels.astype(np.uint16)
    # Float files have no agreed range, and Pillow's own convert("F") keeps 0 to 255.
    if image.mode == "F" and pixels.size and (brightest := pixels.max()) > _FLOAT_HIGHLIGHTS:
        pixels /= 255 if brightest <= 255 * (1 + _FLOAT_OVERSHOOT) else 65535
    elif image.mode == "F":
        np.minimum(pixels, 1, out=pixels)
    return _from_array(pixels)


def _from_array(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))):
        channels_first = pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4)
        hint = "; move the channels last with transpose(1, 2, 0)" if channels_first else ""
        raise ValueError(f"an image must have shape (h, w), (h, w, 3) or (h, w, 4), not {pixels.shape}{hint}")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.dtype != _UINT8:
        pixels = _to_8_bits(pixels)
    if pixels.ndim == 3 and pixels.strides[1:] != (pixels.shape[2], 1):
        # In one go, NumPy would start its inner loop anew for each pixel.
        packed = np.empty(pixels.shape, np.uint8)
        for channel in range(pixels.shape[2]):
            packed[..., channel] = pixels[..., channel]
        return packed
    return np.ascontiguousarray(pixels)


def _to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    kind = pixels.dtype.kind
    if kind not in "biuf":
        raise TypeError(f"an image's pixels must be integers or floats, not {pixels.dtype}")
    if pixels.size == 0:
        return pixels.astype(np.uint8)
    if kind == "b":
        return pixels.astype(np.uint8) * np.uint8(255)
    if kind == "u" and pixels.dtype.itemsize == 2:
        wide = pixels.astype(np.uint32)
        wide += 128
        wide //= 257
        return wide.astype(np.uint8)
    low, high = pixels.min(), pixels.max()
    if kind != "f":
        if low < 0 or high > 255:
            raise ValueError(
                f"{pixels.dtype} pixels must run from 0 to 255, but these run from {low} to {high}; "
                "pass 16-bit pixels as uint16"
            )
        return pixels.astype(np.uint8)
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("the image holds NaN or infinite pixels")
    if low < -_FLOAT_OVERSHOOT or high > 1 + _FLOAT_OVERSHOOT:
        raise ValueError(
            f"float pixels must run from 0 to 1, but these run from {low:g} to {high:g}; "
            "rescale them, or convert them to uint8"
        )
    scaled = np.multiply(pixels, 255, dtype=np.float32)
    np.rint(scaled, out=scaled)
    np.clip(scaled, 0, 255, out=scaled)
    return np.asarray(scaled, dtype=np.uint8)
