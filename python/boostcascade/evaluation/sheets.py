"""Contact sheets of the worst mistakes."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from boostcascade.evaluation.cutouts import Cutout, cut_out
from boostcascade.evaluation.results import Evaluation, Mistake
from boostcascade.outputs import new_file, replacing

if TYPE_CHECKING:
    from PIL import Image

MISTAKES_PER_SHEET = 48

_COLUMNS, _TILE, _CAPTION, _GAP, _TITLE = 8, 160, 28, 6, 28
_MARGIN = 0.4
_NAME_LENGTH = 26
_PAPER, _INK = (32, 32, 32), (235, 235, 235)
_MISTAKE, _OBJECT, _IGNORED = (255, 48, 48), (48, 220, 80), (150, 150, 255)


def check_sheet_paths(folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Raise whatever would stop `save_sheets`."""
    return [new_file(Path(folder, name), overwrite=overwrite) for name in ("misses.png", "false-alarms.png")]


def save_sheets(
    evaluation: Evaluation, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write misses.png and false-alarms.png into `folder`, each with the worst mistake first."""
    paths = check_sheet_paths(folder, overwrite=overwrite)
    for path, kind, mistakes in zip(
        paths, ("Misses", "False alarms"), (evaluation.misses, evaluation.false_alarms), strict=True
    ):
        worst = mistakes[:MISTAKES_PER_SHEET]
        shown = f"the worst {len(worst)} of {len(mistakes):,}" if mistakes else "none"
        legend = "Red: the mistake. Green: labelled objects. Blue: ignored regions."
        sheet = _sheet(f"{kind} at threshold {evaluation.threshold:.3g}: {shown}.    {legend}", worst)
        with replacing(path) as partial:
            sheet.save(partial, "PNG")
    return paths


def _sheet(title: str, mistakes: list[Mistake]) -> Image.Image:
    from PIL import Image, ImageDraw, ImageFont

    across, down = _TILE + _GAP, _TILE + _CAPTION + _GAP
    size = (_GAP + _COLUMNS * across, _TITLE + math.ceil(len(mistakes) / _COLUMNS) * down)
    sheet = Image.new("RGB", size, _PAPER)
    pen, small = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    pen.text((_GAP, _GAP), title, _INK, ImageFont.load_default(14))
    corners = [
        (_GAP + rank % _COLUMNS * across, _TITLE + rank // _COLUMNS * down) for rank in range(len(mistakes))
    ]
    for (left, top), mistake in zip(corners, mistakes, strict=True):
        pen.multiline_text((left, top + _TILE + 1), _caption(mistake), _INK, small, spacing=1)
    for cutout in cut_out(mistakes, _MARGIN):
        tile, (left, top) = _tile(cutout), corners[cutout.rank]
        sheet.paste(tile, (left + (_TILE - tile.width) // 2, top + _TILE - tile.height))
    return sheet


def _caption(mistake: Mistake) -> str:
    name = Path(mistake.photo.name).name
    if len(name) > _NAME_LENGTH:
        name = "..." + name[3 - _NAME_LENGTH :]
    score = "never found" if mistake.score is None else f"score {mistake.score:.3f}"
    return f"{name}\n{score}, {mistake.xywh[2]:.0f}x{mistake.xywh[3]:.0f}"


def _tile(cutout: Cutout) -> Image.Image:
    from PIL import Image, ImageDraw

    height, width = cutout.pixels.shape[:2]
    scale = _TILE / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    tile = Image.fromarray(cutout.pixels).resize(size).convert("RGB")
    pen = ImageDraw.Draw(tile)
    objects, ignored = cutout.mistake.photo.as_drawn()
    for colour, boxes in ((_IGNORED, ignored), (_OBJECT, objects), (_MISTAKE, cutout.mistake.xywh)):
        for x, y, w, h in (cutout.local(boxes) * scale).tolist():
            pen.rectangle(
                (max(x, -2), max(y, -2), min(x + w, _TILE + 2), min(y + h, _TILE + 2)), None, colour, 2
            )
    return tile
