"""Where drawn pictures go, so that none replaces a photo or another picture."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from boostcascade import _native
from boostcascade.cli.inputs import refuse_inputs

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}


def plan(photos: Sequence[str], target: str, *, overwrite: bool) -> list[Path]:
    """A file for each photo's picture: `target` itself for one photo, or a file in it if it is a folder."""
    # Imported here, as it brings the data set readers with it.
    from boostcascade.evaluation.outputs import new_file

    is_folder = Path(target).is_dir() or target.endswith(("/", os.sep))
    names_picture = Path(target).suffix.lower() in _FORMATS
    if not is_folder and len(photos) > 1 and names_picture:
        raise ValueError(f"with several photos, --draw needs a folder, not {target}")
    if not is_folder and len(photos) == 1 and not names_picture:
        raise ValueError(
            f"{target}: end a picture's name in one of {', '.join(_FORMATS)}, or a folder's in /"
        )
    files = _files_in(Path(target), photos) if is_folder or len(photos) > 1 else [Path(target)]
    refuse_inputs(files, photos)
    return [new_file(file, overwrite=overwrite) for file in files]


def numbered(path: Path) -> Iterator[Path]:
    """`a.jpg`, `a-2.jpg`, `a-3.jpg` and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def encode(picture: Image.Image, suffix: str) -> bytes:
    buffer, file_format = io.BytesIO(), _FORMATS[suffix.lower()]
    picture.save(buffer, file_format, **({"quality": 90} if file_format == "JPEG" else {}))
    return buffer.getvalue()


def save(picture: Image.Image, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    _native.write_atomically(file, encode(picture, file.suffix))


def _files_in(folder: Path, photos: Sequence[str]) -> list[Path]:
    """Names that differ even where a file system ignores case."""
    files: dict[str, Path] = {}
    for photo in map(Path, photos):
        name = photo.name if photo.suffix.lower() in _FORMATS else f"{photo.name}.png"
        file = next(file for file in numbered(folder / name) if file.name.casefold() not in files)
        files[file.name.casefold()] = file
    return list(files.values())
