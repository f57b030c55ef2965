"""What a row of a table is made of."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from speed_pass.clock import Call, RustJob


class Folders(NamedTuple):
    data: Path
    yunet: Path
    work: Path


class Calls(NamedTuple):
    ours: Call
    peer: Call | None = None
    rust: RustJob | None = None


class Row(NamedTuple):
    feature: str
    input: str
    peer: str
    prepare: Callable[[], Calls]
    """Only called if the row is picked."""
