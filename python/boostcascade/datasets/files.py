"""List a folder, and find the image that an annotation names."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, DatasetError, some_of
from boostcascade.folders import is_image, walk

MAX_FILES = 2_000_000

_ANNOTATION_FOLDERS = ("annotations", "annotation", "labels", "xml", "xmls")
_ELSEWHERE = re.compile(r"/|\.\./|[A-Za-z]:/|\w+://")


class ImageNotFoundError(ValueError):
    """An annotation names no image, or more than one."""


def list_files(folder: Path) -> list[Path]:
    """Every file under `folder` but the hidden ones, in the same order on every system."""

    def refuse(error: OSError) -> None:
        raise error

    files: list[Path] = []
    for parent, names in walk(folder, refuse):
        files.extend(map(Path(parent).joinpath, names))
        if len(files) > MAX_FILES:
            raise DatasetError(f"{folder}: over the limit of {MAX_FILES:,} files in one folder tree")
    return files


def folded(name: str) -> str:
    """A name without differences of case or of Unicode form, which copying between systems brings in."""
    return unicodedata.normalize("NFKC", name).casefold()


def project_root(folder: Path) -> Path:
    """Where the images of annotations kept in `folder` may be: above it, if it is only for annotations."""
    if folded(folder.absolute().name) in _ANNOTATION_FOLDERS:
        return folder.parent if folder.name else folder.absolute().parent
    return folder


class ImageFinder:
    """Resolves paths that were written on another system, or before the folder was moved."""

    def __init__(self, root: Path, files: list[Path] | None = None) -> None:
        self.root = root
        self._files = files
        self._missing: set[tuple[str, Path]] = set()

    def entry(self, into: Annotations, written: str, where: str, *bases: Path) -> AnnotatedImage | None:
        """The image's entry in `into`; or None, after reporting once that it is missing."""
        if (written, bases[0]) in self._missing:
            return None
        try:
            return into.image(self.find(written, *bases), where)
        except ImageNotFoundError as error:
            self._missing.add((written, bases[0]))
            into.skip_photo(where, error)
            return None

    def find(self, written: str, *bases: Path) -> Path:
        """Try the path as written from each base, then look for it anywhere under the root."""
        text = written.strip().replace("\\", "/")
        for base in bases:
            # Unlike Path.is_file, this is false for a name that the system cannot hold.
            if os.path.isfile(path := base / text):  # noqa: PTH113
                return path
        parts = [folded(part) for part in text.split("/") if part not in ("", ".", "..")]
        candidates = self._by_name.get(parts[-1], []) if parts else []
        ranked = defaultdict(list)
        for path in candidates:
            if rank := self._likeness(parts, path, bases, from_elsewhere=bool(_ELSEWHERE.match(text))):
                ranked[rank].append(path)
        if not ranked:
            raise ImageNotFoundError(f"the image {written[:200]!r} was not found")
        best = ranked[max(ranked)]
        if len(best) > 1:
            raise ImageNotFoundError(
                f"{written!r} could be {some_of([str(path) for path in best], 3, ' or ')}"
            )
        return best[0]

    def _likeness(
        self, parts: list[str], path: Path, bases: tuple[Path, ...], *, from_elsewhere: bool
    ) -> tuple[int, bool] | None:
        """How many folders agree, counting from the file, and whether it lies under the first base."""
        actual = [folded(part) for part in path.parts[len(self.root.parts) :]]
        agreeing = 1
        while agreeing < min(len(parts), len(actual)) and parts[-1 - agreeing] == actual[-1 - agreeing]:
            agreeing += 1
        # A missing "a/1.jpg" is not "b/1.jpg"; but another machine's folders say nothing about ours.
        if agreeing < min(len(parts), len(actual)) and not from_elsewhere:
            return None
        return agreeing, path.is_relative_to(bases[0])

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """Images by name, and by name without the extension, which some tools leave off."""
        index = defaultdict(list)
        for path in filter(is_image, list_files(self.root) if self._files is None else self._files):
            index[folded(path.name)].append(path)
            index[folded(path.stem)].append(path)
        return index
