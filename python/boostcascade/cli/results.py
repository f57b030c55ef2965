"""Detections as rows of a table, and as plain data."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boostcascade.cli.messages import printable
from boostcascade.detections import Detections

_WIDEST_NAME_COLUMN = 60


class Result(NamedTuple):
    """What was found in a photo, or in a frame of a video."""

    name: str
    found: Detections
    frame: int | None = None
    time: float = 0.0

    def where(self) -> dict[str, Any]:
        width, height = self.found.image_size or (None, None)
        moment = {} if self.frame is None else {"frame": self.frame, "time": round(self.time, 6)}
        return {**moment, "width": width, "height": height}


class Table:
    """Rows that line up although they are printed a photo at a time. `heading` heads more columns."""

    def __init__(self, names: Sequence[str], heading: str = "") -> None:
        self._width = min(max(len(printable(name)) for name in ["image", *names]), _WIDEST_NAME_COLUMN)
        self._header = [self._row("image", ["x", "y", "w", "h", "score", "angle"], heading)]

    def rows(self, name: str, found: Detections, ends: Sequence[str] = ()) -> str:
        """A row per detection, with any further columns; the first call puts the header above them."""
        rows = [
            self._row(
                name, [*(f"{value:.0f}" for value in box), f"{score:.3f}", f"{round(float(angle))}"], end
            )
            for box, score, angle, end in zip(
                found.xywh, found.scores, found.angles, ends or [""] * len(found), strict=True
            )
        ]
        header, self._header = self._header, []
        return "\n".join(header + (rows or [self._row(name, ["  nothing found"])]))

    def _row(self, name: str, cells: list[str], end: str = "") -> str:
        return " ".join(
            [printable(name).ljust(self._width), *(cell.rjust(6) for cell in cells), end]
        ).rstrip()


def json_line(result: Result, more: Sequence[Mapping[str, Any]] = ()) -> str:
    """`more` has further fields for each detection."""
    detections = entries(result.found)
    for entry, fields in zip(detections, more, strict=False):
        entry.update(fields)
    return json.dumps({"image": result.name, **result.where(), "detections": detections})


def entries(found: Detections) -> list[dict[str, Any]]:
    """Each detection's fields, as plain numbers."""
    detections = []
    for row in range(len(found)):
        values = map(_short, [*found.xywh[row], found.scores[row], found.angles[row]])
        entry: dict[str, Any] = dict(zip(("x", "y", "w", "h", "score", "angle"), values, strict=True))
        if found.landmarks is not None:
            entry["landmarks"] = [[_short(x), _short(y)] for x, y in found.landmarks[row]]
        if found.distances is not None:
            entry["distance"] = _short(found.distances[row])
        if found.positions is not None:
            entry["position"] = [_short(value) for value in found.positions[row]]
        if found.ids is not None and found.bridged is not None:
            entry |= {"id": int(found.ids[row]), "bridged": bool(found.bridged[row])}
        detections.append(entry)
    return detections


def _short(value: np.float32) -> float:
    """The fewest digits that give the same float32 back."""
    return float(str(value))
