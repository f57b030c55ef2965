"""Detections, drawn on a copy of their image."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from boostcascade.detections import Detections
from boostcascade.images import ImageInput, as_array

_BOX, _LANDMARK, _INK = (0, 230, 90), (255, 60, 60), (0, 0, 0)
# Lines and letters grow with the image, so that they still show when it is shrunk to fit a screen.
_PIXELS_PER_STROKE = 400


def draw(image: ImageInput, detections: Detections, labels: Sequence[str] = ()) -> Image.Image:
    """An RGB copy of the image with each box, turned by its roll, its score and its landmarks.

    An array's colours are taken as RGB. `labels`, one for each box, take the scores' place.
    """
    picture = Image.fromarray(as_array(image)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    stroke = max(2, round(max(picture.size) / _PIXELS_PER_STROKE))
    font = ImageFont.load_default(6 * stroke)
    # Best last, so that it lies on top.
    for row in reversed(range(len(detections))):
        found = detections[row]
        score, angle = float(found.scores[0]), float(found.angles[0])
        corners = _corners(found.xywh[0].tolist(), angle)
        pen.line([*corners, *corners[:2]], _BOX, stroke, joint="curve")
        if found.landmarks is not None:
            for x, y in found.landmarks[0].tolist():
                pen.ellipse((x - stroke, y - stroke, x + stroke, y + stroke), _LANDMARK)
        label = f"{score:.2f} at {round(angle)}\N{DEGREE SIGN}" if round(angle) else f"{score:.2f}"
        if found.distances is not None:
            label += f" at {found.distances[0]:.1f} m"
        label = label if found.ids is None else f"#{found.ids[0]} {label}"
        label = labels[row] if labels else label
        _, _, right, bottom = pen.textbbox((0, 0), label, font)
        width, height = right + 2 * stroke, bottom + stroke
        left = max(0, min(min(x for x, _ in corners) - stroke // 2, picture.width - width))
        top = max(0, min(y for _, y in corners) - height)
        pen.rectangle((left, top, left + width, top + height), _BOX)
        pen.text((left + stroke, top), label, _INK, font)
    return picture


def _corners(xywh: list[float], degrees: float) -> list[tuple[float, float]]:
    """The box's corners, turned counter-clockwise about its centre; y points down."""
    x, y, width, height = xywh
    sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    offsets = [(i * width / 2, j * height / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return [(x + width / 2 + dx * cos + dy * sin, y + height / 2 - dx * sin + dy * cos) for dx, dy in offsets]
