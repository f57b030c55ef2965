"""Check where results will go, so that nothing is overwritten and no long run ends in a refusal."""

from __future__ import annotations

import os
from pathlib import Path


def new_file(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    file = Path(path)
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; give the name of a file")
    if file.exists() and not overwrite:
        raise FileExistsError(f"{file} exists; choose another name, or replace it with --overwrite")
    _check_parents(file)
    return file


def empty_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder; choose another name")
    _check_parents(folder)
    return folder


def _check_parents(path: Path) -> None:
    for parent in path.parents:
        if parent.is_file():
            raise NotADirectoryError(f"{parent} is a file, so {path} cannot be made")
