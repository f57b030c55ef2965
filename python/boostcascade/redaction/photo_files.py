"""Every frame of a photo's file, and a new file that holds nothing but such frames."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boostcascade._extras import import_extra
from boostcascade.images import MAX_PIXELS, as_array, opened, upright
from boostcascade.outputs import InterruptibleBuffer

FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "HEIF"),
    **dict.fromkeys((".pgm", ".pnm", ".ppm"), "PPM"),
    **{".png": "PNG", ".gif": "GIF", ".webp": "WEBP", ".avif": "AVIF", ".bmp": "BMP"},
}

# Not AVIF: Pillow's encoder can crash the process on an animation.
_WITH_FRAMES = ("GIF", "PNG", "TIFF", "WEBP")
_WITH_ALPHA = (*_WITH_FRAMES, "AVIF", "HEIF")
_SETTINGS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 92},
    "WEBP": {"quality": 92},
    "AVIF": {"quality": 85},
    "HEIF": {"quality": 85},
    "TIFF": {"compression": "tiff_adobe_deflate"},
}
# In these, further images are previews, depth or gain maps, or other views of the one photo.
_WITH_COMPANIONS = ("MPO", "HEIF")
_MOTION_MARKS = (b"MotionPhoto", b"MicroVideo")
_USUAL_MILLISECONDS = 100


@dataclass
class PhotoFile:
    frames: list[NDArray[np.uint8]] = field(default_factory=list)
    """Upright grey, RGB or RGBA pixels."""
    milliseconds: list[float] = field(default_factory=list)
    """How long each frame of an animation shows; empty for a still photo or pages."""
    kept: dict[str, Any] = field(default_factory=dict)
    """What says how to show the pixels, and nothing of who or where: the colour profile and the like."""
    left_out: list[str] = field(default_factory=list)


def read(path: Path) -> PhotoFile:
    photo, pixels = PhotoFile(), 0
    with opened(path) as image:
        names = ("loop", "dpi", "icc_profile") if image.mode in ("RGB", "RGBA", "P") else ("loop", "dpi")
        photo.kept = {name: image.info[name] for name in names if image.info.get(name) is not None}
        count = getattr(image, "n_frames", 1)
        if image.format in _WITH_COMPANIONS and count > 1:
            photo.left_out.append("further images")
            count = 1
        if any(mark in (image.info.get("xmp") or b"") for mark in _MOTION_MARKS if image.format != "TIFF"):
            photo.left_out.append("the motion photo's video")
        for index in range(count):
            if count > 1:
                image.seek(index)
            if (pixels := pixels + image.width * image.height) > MAX_PIXELS:
                raise ValueError(f"its frames together are over the limit of {MAX_PIXELS:,} pixels")
            photo.frames.append(_pixels(image))
            if count > 1 and image.format != "TIFF":
                photo.milliseconds.append(image.info.get("duration", _USUAL_MILLISECONDS))
    return photo


def format_for(output: Path, photo: PhotoFile) -> str:
    if (file_format := FORMATS.get(output.suffix.lower())) is None:
        raise ValueError(f"{output}: end a photo's name in one of {', '.join(FORMATS)}")
    if len(photo.frames) > 1 and file_format not in _WITH_FRAMES:
        raise ValueError(f"{output} cannot hold {len(photo.frames)} frames; use .webp, .png, .gif or .tif")
    if file_format != "TIFF" and len({frame.shape[:2] for frame in photo.frames}) > 1:
        raise ValueError(f"{output} cannot hold pages of different sizes; use .tif")
    if file_format == "HEIF":
        import_extra("pillow_heif", "heic").register_heif_opener()
    return file_format


def encode(photo: PhotoFile, file_format: str) -> bytes:
    """The images are made anew from bare pixels, so none of the old file's tags can follow them."""
    has_alpha = file_format in _WITH_ALPHA
    first, *rest = (
        Image.fromarray(frame if has_alpha or frame.ndim == 2 else frame[:, :, :3]) for frame in photo.frames
    )
    settings = _SETTINGS.get(file_format, {}) | photo.kept
    if rest:
        settings |= {"save_all": True, "append_images": rest}
    if photo.milliseconds:
        settings["duration"] = [round(time) for time in photo.milliseconds]
    if file_format == "GIF" and first.mode == "RGBA":
        settings["disposal"] = 2  # Or earlier frames would show through the clear parts of later ones.
    buffer = InterruptibleBuffer()
    first.save(buffer, file_format, **settings)
    return buffer.getvalue()


def _pixels(image: Image.Image) -> NDArray[np.uint8]:
    pixels = as_array(image)
    if not image.has_transparency_data or image.mode.startswith("I"):
        return pixels
    alpha = np.asarray(upright(image).convert("RGBA").getchannel("A"))
    return np.dstack([pixels] * (3 if pixels.ndim == 2 else 1) + [alpha])
