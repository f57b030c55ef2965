"""The gallery file. It holds the faces' pixels, not their parts, so that it outlives a change of bases."""

from __future__ import annotations

import json
import os
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from boostcascade import _native
from boostcascade.recognition.faces import Faces, Name, as_name

VERSION = 1
MAX_FACES = 250_000
MAX_FILE_BYTES = 2**30

_MAGIC = b"BCFACES\n"
# The magic, the version, the CRC-32 of all that follows this, and the length of the list of people.
_HEADER = struct.Struct("<8sIII")
_SIDE = _native.FACE_SIDE


class GalleryError(ValueError):
    """A file is not a gallery, is damaged, or needs a newer boostcascade."""


def write(path: str | os.PathLike[str], people: Mapping[Name, Faces]) -> None:
    listing = json.dumps([[name, len(faces)] for name, faces in people.items()]).encode()
    body = b"".join([listing, *(faces.tobytes() for faces in people.values())])
    _check_size(path, _HEADER.size + len(body))
    _native.write_atomically(path, _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body), len(listing)) + body)


def read(path: str | os.PathLike[str]) -> dict[Name, Faces]:
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        header = file.read(_HEADER.size)
        if not header.startswith(_MAGIC):
            raise GalleryError(f"{name} is not a boostcascade gallery")
        if len(header) < _HEADER.size:
            raise GalleryError(f"{name} is damaged: it ends early")
        _, version, checksum, listing_length = _HEADER.unpack(header)
        if version > VERSION:
            raise GalleryError(f"{name} is a version {version} gallery, and needs a newer boostcascade")
        size = os.fstat(file.fileno()).st_size
        _check_size(path, size)
        body = file.read(size)
    if version < 1 or zlib.crc32(body) != checksum:
        raise GalleryError(f"{name} is damaged: its checksum does not match")
    try:
        return _people(body, listing_length)
    except (ValueError, TypeError, RecursionError) as error:
        raise GalleryError(f"{name} is damaged: {error}") from None


def _people(body: bytes, listing_length: int) -> dict[Name, Faces]:
    faces = np.frombuffer(body, np.uint8, offset=listing_length).reshape(-1, _SIDE, _SIDE)
    if len(faces) > MAX_FACES:
        raise ValueError(f"it has more than {MAX_FACES:,} faces")
    people: dict[Name, Faces] = {}
    start = 0
    for name, count in json.loads(body[:listing_length]):
        if as_name(name) in people or not isinstance(count, int) or count < 1:
            raise ValueError("its list of people is not valid")
        people[name] = faces[start : start + count]
        start += count
    if start != len(faces):
        raise ValueError(f"it lists {start} faces and holds {len(faces)}")
    return people


def _check_size(path: str | os.PathLike[str], size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise GalleryError(f"{os.fspath(path)} is over the limit of {MAX_FILE_BYTES:,} bytes for a gallery")
