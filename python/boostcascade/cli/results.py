"""Detections as rows of a table, and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcascade.cli.messages import printable
from boostcascade.detections import Detections

_WIDEST_NAME_COLUMN = 60


class Table:
    """Rows that line up although they are printed a photo at a time."""

    def __init__(self, names: Sequence[str], last_column: str = "angle") -> None:
        self._width = min(max(len(printable(name)) for name in ["image", *names]), _WIDEST_NAME_COLUMN)
        self._header = [self._row("image", ["x", "y", "w", "h", "score", last_column])]

    def rows(self, name: str, found: Detections) -> str:
        """A row per detection; the first call puts the header above them."""
        lasts = found.angles if found.distances is None else found.distances
        rows = [
            self._row(name, [*(f"{value:.0f}" for value in box), f"{score:.3f}", f"{last:g}"])
            for box, score, last in zip(found.xywh, found.scores, lasts, strict=True)
        ]
        header, self._header = self._header, []
        return "\n".join(header + (rows or [self._row(name, ["  nothing found"])]))

    def _row(self, name: str, cells: list[str]) -> str:
        return " ".join([printable(name).ljust(self._width), *(cell.rjust(6) for cell in cells)])


def json_line(name: str, pixels: NDArray[Any], found: Detections) -> str:
    detections = []
    for one in found:
        values = map(_short, [*one.xywh[0], one.scores[0], one.angles[0]])
        entry: dict[str, Any] = dict(zip(("x", "y", "w", "h", "score", "angle"), values, strict=True))
        if one.landmarks is not None:
            entry["landmarks"] = [[_short(x), _short(y)] for x, y in one.landmarks[0]]
        if one.distances is not None:
            entry["distance"] = _short(one.distances[0])
        if one.positions is not None:
            entry["position"] = [_short(value) for value in one.positions[0]]
        detections.append(entry)
    height, width = pixels.shape[:2]
    return json.dumps({"image": name, "width": width, "height": height, "detections": detections})


def _short(value: np.float32) -> float:
    """The fewest digits that give the same float32 back."""
    return float(str(value))
