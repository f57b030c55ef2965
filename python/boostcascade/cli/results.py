"""Detections as rows of a table, and as JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade.cli.messages import printable
from boostcascade.detections import Detections

_WIDEST_NAME_COLUMN = 60


class Table:
    """Rows that line up although they are printed a photo at a time. `heading` heads more columns."""

    def __init__(self, names: Sequence[str], heading: str = "") -> None:
        self._width = min(max(len(printable(name)) for name in ["image", *names]), _WIDEST_NAME_COLUMN)
        self._header = [self._row("image", ["x", "y", "w", "h", "score", "angle"], heading)]

    def rows(self, name: str, found: Detections, ends: Sequence[str] = ()) -> str:
        """A row per detection, with any further columns; the first call puts the header above them."""
        rows = [
            self._row(name, [*(f"{value:.0f}" for value in box), f"{score:.3f}", f"{angle:g}"], end)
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


def json_line(
    name: str, pixels: NDArray[Any], found: Detections, more: Sequence[Mapping[str, Any]] = ()
) -> str:
    """`more` has further fields for each detection."""
    detections = []
    for one, fields in zip(found, more or [{}] * len(found), strict=True):
        values = map(_short, [*one.xywh[0], one.scores[0], one.angles[0]])
        entry: dict[str, Any] = dict(zip(("x", "y", "w", "h", "score", "angle"), values, strict=True))
        if one.landmarks is not None:
            entry["landmarks"] = [[_short(x), _short(y)] for x, y in one.landmarks[0]]
        if one.distances is not None:
            entry["distance"] = _short(one.distances[0])
        if one.positions is not None:
            entry["position"] = [_short(value) for value in one.positions[0]]
        detections.append({**entry, **fields})
    height, width = pixels.shape[:2]
    return json.dumps({"image": name, "width": width, "height": height, "detections": detections})


def _short(value: np.float32) -> float:
    """The fewest digits that give the same float32 back."""
    return float(str(value))
