"""Enrolled faces, and the search for the nearest of them."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcascade import _native
from boostcascade.images import ImageInput
from boostcascade.recognition import gallery_file
from boostcascade.recognition.faces import Faces, Name, as_faces, as_name
from boostcascade.recognition.strangers import Strangers

BASES_FILE = Path(__file__).with_name("face-parts.npz")
DEFAULT_FALSE_ACCEPT_RATE = 0.01

_CALIBRATION_FACES = 256
# Ctrl-C is heard between native calls, so each must be short even in the largest gallery.
_ENROL_BATCH, _SEARCH_BATCH = 1024, 32


class Match(NamedTuple):
    """A person, and the distance to the nearest of their faces: 0 for the same photo, 0.4 for a stranger."""

    name: Name
    distance: float


class Gallery:
    """People and their face crops. Threads may search one together, but not while it is being changed.

    A crop is anything that `Detector.detect` takes, of any size. All should be framed alike.

    Args:
        threads: The most threads to use; by default one per core.
    """

    def __init__(self, *, threads: int | None = None) -> None:
        if threads is not None and operator.index(threads) < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self._threads = threads
        self._index = _native.FaceIndex(**_bases())
        self._faces: dict[Name, Faces] = {}
        self._numbers: dict[Name, int] = {}
        self._names: list[Name] = []
        self._face_count = 0
        self._strangers: Strangers | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, threads: int | None = None) -> Gallery:
        """Read a gallery file. `GalleryError` says why one cannot be used."""
        gallery = cls(threads=threads)
        gallery._add(gallery_file.read(path))
        return gallery

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the gallery file, replacing any file at `path` in one step."""
        gallery_file.write(path, self._faces)

    @property
    def people(self) -> dict[Name, int]:
        """How many faces each person has."""
        return {name: len(faces) for name, faces in self._faces.items()}

    def enrol(self, images: Iterable[ImageInput], names: Iterable[Name] | Name) -> int:
        """Add crops, with a name each or one name for all, and return how many were new to their person.

        If any crop or name is refused, none is added.
        """
        faces = as_faces(images)
        if isinstance(names, str | bytes) or not isinstance(names, Iterable):
            owners = [as_name(names)] * len(faces)
        else:
            owners = [as_name(name) for name in names]
        if len(owners) != len(faces):
            raise ValueError(f"there are {len(faces)} images and {len(owners)} names")
        rows: dict[Name, list[int]] = {}
        for row, name in enumerate(owners):
            rows.setdefault(name, []).append(row)
        new = {name: _unseen(faces[theirs], self._faces.get(name, ())) for name, theirs in rows.items()}
        return self._add(new)

    def remove(self, name: Name) -> None:
        """Forget a person."""
        if as_name(name) not in self._faces:
            raise ValueError(f"nobody called {name!r} is enrolled")
        self._index.remove(self._numbers.pop(name))
        self._face_count -= len(self._faces.pop(name))
        self._strangers = None

    def matches(
        self, images: Iterable[ImageInput], top: int = 5, *, exhaustive: bool = False
    ) -> list[list[Match]]:
        """The `top` nearest people for each crop, nearest first.

        A rough comparison picks the faces to compare in full, unless `exhaustive` asks for all.
        """
        if operator.index(top) < 1:
            raise ValueError(f"top must be at least 1, not {top}")
        self._check_not_empty()
        faces = as_faces(images)
        return self._search(faces, min(top, len(self._faces)), [None] * len(faces), exhaustive)

    def identify(
        self, images: Iterable[ImageInput], false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE
    ) -> list[Name | None]:
        """Each crop's name, or None for someone unknown."""
        threshold = self.threshold(false_accept_rate)
        return [best.name if best.distance <= threshold else None for (best,) in self.matches(images, 1)]

    def threshold(self, false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE) -> float:
        """The greatest distance that is named if about this share of strangers may get a name too."""
        if not 0 < false_accept_rate <= 1:
            raise ValueError(f"the false-accept rate must be above 0 and at most 1, not {false_accept_rate}")
        self._check_not_empty()
        if self._strangers is None:
            self._strangers = Strangers.estimate(self._nearest_others(), len(self._faces), self._face_count)
        return self._strangers.threshold(false_accept_rate)

    def __getstate__(self) -> tuple[int | None, dict[Name, Faces]]:
        return self._threads, self._faces

    def __setstate__(self, state: tuple[int | None, dict[Name, Faces]]) -> None:
        Gallery.__init__(self, threads=state[0])
        self._add(state[1])

    def __repr__(self) -> str:
        return f"<Gallery: {self._face_count} faces of {len(self._faces)} people>"

    def _check_not_empty(self) -> None:
        if not self._faces:
            raise ValueError("nobody is enrolled in the gallery")

    def _add(self, people: Mapping[Name, Faces]) -> int:
        count = sum(map(len, people.values()))
        if self._face_count + count > gallery_file.MAX_FACES:
            raise ValueError(f"a gallery can hold at most {gallery_file.MAX_FACES:,} faces")
        owned = [(name, face) for name, faces in people.items() for face in faces]
        for start in range(0, count, _ENROL_BATCH):
            self._add_batch(owned[start : start + _ENROL_BATCH])
        return count

    def _add_batch(self, owned: list[tuple[Name, NDArray[np.uint8]]]) -> None:
        """The names go first, so that an interruption never leaves a face that has none."""
        self._strangers = None
        grouped: dict[Name, list[NDArray[np.uint8]]] = {}
        for name, face in owned:
            grouped.setdefault(name, []).append(face)
        for name, faces in grouped.items():
            if name not in self._numbers:
                self._numbers[name] = len(self._names)
                self._names.append(name)
            self._faces[name] = np.array([*self._faces.get(name, ()), *faces])
            self._face_count += len(faces)
        numbers = [self._numbers[name] for name, _ in owned]
        self._index.add(np.array([face for _, face in owned]), numbers, self._threads or 0)

    def _search(
        self, faces: Faces, top: int, without: Sequence[int | None], exhaustive: bool = False
    ) -> list[list[Match]]:
        found = []
        for start in range(0, len(faces), _SEARCH_BATCH):
            batch = slice(start, start + _SEARCH_BATCH)
            found += self._index.search(faces[batch], top, without[batch], exhaustive, self._threads or 0)
        return [[Match(self._names[number], distance) for number, distance in row] for row in found]

    def _nearest_others(self) -> list[float]:
        """Some faces' distances to the nearest other person, as if their own were a stranger."""
        if len(self._faces) < 2:
            return []
        owned = [(self._numbers[name], face) for name, faces in self._faces.items() for face in faces]
        chosen = np.linspace(0, len(owned) - 1, min(len(owned), _CALIBRATION_FACES)).round().astype(int)
        faces = np.array([owned[at][1] for at in chosen])
        return [best.distance for (best,) in self._search(faces, 1, [owned[at][0] for at in chosen])]


def _unseen(faces: Faces, known: Iterable[NDArray[np.uint8]]) -> Faces:
    """Enrolling a folder again adds only its new photos."""
    rows = {face.tobytes(): row for row, face in enumerate(faces)}
    for face in known:
        rows.pop(face.tobytes(), None)
    return faces[list(rows.values())]


@cache
def _bases() -> dict[str, NDArray[Any]]:
    with np.load(BASES_FILE) as arrays:
        return dict(arrays)
