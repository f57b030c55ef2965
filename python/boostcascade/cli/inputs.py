"""The files that a command is given, with folders and globs expanded."""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boostcascade.folders import is_image, is_video, walk

_WILDCARD = re.compile(r"[*?[]")


@dataclass
class Listing:
    """The files that some arguments name: each a file, a folder or a glob."""

    paths: list[str] = field(default_factory=list)
    is_one_file: bool = False
    """There was one argument, and it was neither a folder nor a glob."""
    problems: list[OSError] = field(default_factory=list)
    skipped_videos: int = 0
    skipped_others: int = 0
    _root_lengths: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, arguments: Sequence[str], *, videos: bool, skip: Iterable[str | None] = ()) -> Listing:
        """A folder gives the photos under it, and the `videos`, but nothing from the folders to `skip`."""
        listing, skipped = cls(), tuple(Path(folder) for folder in skip if folder)
        for argument in arguments:
            before = len(listing.paths), len(listing.problems)
            if Path(argument).is_dir() and argument:
                listing._add_folder(argument, argument, videos, skipped)
            elif _WILDCARD.search(argument) and not os.path.lexists(argument):
                listing._add_glob(argument, videos, skipped)
            else:
                listing._add(argument, os.path.split(argument)[0])
                listing.is_one_file = len(arguments) == 1
            if (len(listing.paths), len(listing.problems)) == before:
                wanted = "photos or videos" if videos else "photos"
                listing.problems.append(FileNotFoundError(f"{argument}: no {wanted} found"))
        return listing

    def names(self) -> Iterator[str]:
        """Each path below the folder that was given, or below a glob's fixed start."""
        for path, length in zip(self.paths, self._root_lengths, strict=True):
            yield path[length:].lstrip("/" + os.sep)

    def _add(self, path: str, root: str) -> None:
        self.paths.append(path)
        self._root_lengths.append(len(root))

    def _add_if_wanted(self, path: str, root: str, videos: bool) -> None:
        if is_image(path) or (videos and is_video(path)):
            self._add(path, root)
        elif is_video(path):
            self.skipped_videos += 1
        else:
            self.skipped_others += 1

    def _add_folder(self, folder: str, root: str, videos: bool, skip: tuple[Path, ...]) -> None:
        for parent, names in walk(folder, self.problems.append, skip):
            for name in names:
                self._add_if_wanted(os.path.join(parent, name), root, videos)  # noqa: PTH118

    def _add_glob(self, pattern: str, videos: bool, skip: tuple[Path, ...]) -> None:
        root = os.path.split(_WILDCARD.split(pattern)[0])[0]
        inner = [
            folder.resolve() for folder in skip if not Path(root).resolve().is_relative_to(folder.resolve())
        ]
        # Path.glob takes no absolute pattern, and would match hidden files.
        for path in sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
            if any(map(Path(path).resolve().is_relative_to, inner)):
                continue
            if not Path(path).is_dir():
                self._add_if_wanted(path, root, videos=True)
            elif "**" not in pattern:  # Which has matched the folder's files already.
                self._add_folder(path, root, videos, skip)


def runs_by_kind(paths: Sequence[str]) -> Iterator[tuple[bool, range]]:
    """Whether each run of neighbours is of videos, and its indices: photos go in parallel, videos in turn."""
    start = 0
    for are_videos, run in itertools.groupby(paths, is_video):
        end = start + sum(1 for _ in run)
        yield are_videos, range(start, end)
        start = end
