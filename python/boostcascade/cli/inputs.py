"""The files that a command reads are never among those it writes, even with --overwrite."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[str]) -> None:
    """Raise if an output is an input, under whatever name or link."""
    taken = {_identity(path) for path in map(Path, inputs) if path.exists()}
    for output in outputs:
        if output.exists() and _identity(output) in taken:
            raise FileExistsError(f"{output} is an input, and is never replaced; choose another name")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
