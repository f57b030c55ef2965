"""Where results go: checked before a long run, never over an input, and written whole or not at all."""

from __future__ import annotations

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from boostcascade._extras import import_extra
from boostcascade._native import check_cancelled

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class Inputs:
    """The files that a job reads, under whatever name or link."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self._identities = set(map(_identity, paths)) - {None}

    def check(self, outputs: Iterable[Path], *, overwrite: bool) -> None:
        """Raise if an output is one of them, or is anything else that `new_file` refuses."""
        for output in outputs:
            if _identity(output) in self._identities:
                raise FileExistsError(f"{output} is an input, and is never replaced; choose another name")
            new_file(output, overwrite=overwrite)


class InterruptibleBuffer(io.BytesIO):
    """For encoding a picture on a worker thread: a large PNG takes seconds, and Ctrl-C would wait for it."""

    def write(self, data: Any, /) -> int:
        check_cancelled()
        return super().write(data)


def new_file(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    file = Path(path)
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; give the name of a file")
    if file.exists() and not overwrite:
        raise FileExistsError(f"{file} exists; choose another name, or replace it with --overwrite")
    _check_parents(file)
    return file


def new_plot(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """As `new_file`, for a figure: matplotlib must be installed, and able to write the format."""
    if Path(path).suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"{os.fspath(path)}: the name must end in one of {', '.join(_PLOT_SUFFIXES)}")
    import_extra("matplotlib.figure", "plots")
    return new_file(path, overwrite=overwrite)


def empty_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder; choose another name")
    _check_parents(folder)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which takes the place of `path` once the block has ended well.

    It is for contents that are too large to hold in memory.
    """
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path}: this is not a regular file")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        partial.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, partial)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.strerror and (error.filename is None or partial.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def _check_parents(path: Path) -> None:
    for parent in path.parents:
        if parent.is_file():
            raise NotADirectoryError(f"{parent} is a file, so {path} cannot be made")


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
