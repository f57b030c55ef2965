"""Text for the terminal, which file names and model cards must not be able to garble."""

from __future__ import annotations

import os
import sys
import unicodedata

import click

import boostcascade


def printable(text: str | os.PathLike[str]) -> str:
    """One line, with escapes for control characters and for what the output's encoding lacks."""
    escaped = "".join(
        char if char.isprintable() or unicodedata.category(char) == "Zs" else ascii(char)[1:-1]
        for char in os.fspath(text)
    )
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return escaped.encode(encoding, "backslashreplace").decode(encoding)


def printable_lines(text: str) -> str:
    """The same for text whose line breaks are meant."""
    return "\n".join(map(printable, text.split("\n")))


def note(text: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    click.echo(printable_lines(text), err=True)


def wrote(path: os.PathLike[str]) -> None:
    note(f"Wrote {printable(path)}")


def complain(error: Exception) -> None:
    note(f"Error: {_cause(error)}")


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return printable(f"{error.filename}: {error.strerror}")
    # A data set's error lists a problem a line; in any other, a line break comes from a file's name.
    is_list = isinstance(error, ValueError) and isinstance(error, boostcascade.DatasetError)
    return str(error) if is_list else printable(str(error))
