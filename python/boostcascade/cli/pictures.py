"""Where pictures go, so that none replaces a photo or another picture."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from PIL import Image

from boostcascade import _native
from boostcascade.cli.inputs import Listing
from boostcascade.folders import is_image, is_video
from boostcascade.outputs import InterruptibleBuffer

FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}


def destinations(listing: Listing, target: str, option: str, suffixes: Collection[str]) -> list[Path]:
    """A file for each input: `target` itself for one, or if it is a folder a file in it."""
    is_folder = Path(target).is_dir() or target.endswith(("/", os.sep))
    names_file = is_image(target) or is_video(target)
    if not is_folder and not listing.is_one_file and names_file:
        raise ValueError(f"with several files, {option} needs a folder, not {target}")
    if is_folder or not listing.is_one_file:
        return files_in(Path(target), listing.names(), suffixes)
    allowed = _allowed(listing.paths[0], suffixes)
    if Path(target).suffix.lower() not in allowed:
        raise ValueError(f"{target}: end the name in one of {', '.join(allowed)}, or a folder's in /")
    return [Path(target)]


def files_in(folder: Path, names: Iterable[str], suffixes: Collection[str]) -> list[Path]:
    """Names that differ even where a file system ignores case, each in a format that can be written."""
    files: dict[str, Path] = {}
    spare: dict[str, Iterator[Path]] = {}
    for name in names:
        # A glob may climb out of its start; its files must still land inside the folder.
        file = folder.joinpath(*(part for part in Path(name).parts if part != ".."))
        if file.suffix.lower() not in _allowed(name, suffixes):
            file = file.with_name(file.name + (".mkv" if is_video(name) else ".png"))
        if (key := str(file).casefold()) in files:
            others = spare.setdefault(key, numbered(file))
            file = next(other for other in others if str(other).casefold() not in files)
        files[str(file).casefold()] = file
    return list(files.values())


def numbered(path: Path) -> Iterator[Path]:
    """`a.jpg`, `a-2.jpg`, `a-3.jpg` and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def encode(picture: Image.Image, suffix: str) -> bytes:
    buffer, file_format = InterruptibleBuffer(), FORMATS[suffix.lower()]
    picture.save(buffer, file_format, **({"quality": 90} if file_format == "JPEG" else {}))
    return buffer.getvalue()


def save(picture: Image.Image, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    _native.write_atomically(file, encode(picture, file.suffix))


def _allowed(source: str, photo_suffixes: Collection[str]) -> Collection[str]:
    if not is_video(source):
        return photo_suffixes
    from boostcascade.video import writing

    return writing.FORMATS
