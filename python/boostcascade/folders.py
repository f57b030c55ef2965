"""The files under a folder, and which of them are photos or videos."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from boostcascade.images import IMAGE_SUFFIXES

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".h264", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)


def is_image(path: str | os.PathLike[str]) -> bool:
    return _suffix(path) in IMAGE_SUFFIXES


def is_video(path: str | os.PathLike[str]) -> bool:
    return _suffix(path) in VIDEO_SUFFIXES


def walk(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], None], skip: tuple[Path, ...] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names, but for hidden ones, in the same order on every system."""
    visited = {os.path.realpath(path) for path in skip} - {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # A link may lead back up.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir")))
        yield parent, sorted(name for name in names if not name.startswith("."))


def _suffix(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122 (a Path for each of a million names is slow)
