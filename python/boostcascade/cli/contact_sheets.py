"""Pages of small copies of what `redact` wrote, in which a face that it missed stands out."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from boostcascade.cli import pictures
from boostcascade.outputs import Inputs

_COLUMNS, _TILES_PER_PAGE, _SIDE, _CAPTION, _GAP = 6, 36, 320, 18, 6
_NAME_LENGTH = 36
_PAPER, _INK, _COVER, _NOTHING = (32, 32, 32), (235, 235, 235), (0, 230, 90), (255, 170, 40)


class Tile(NamedTuple):
    picture: Image.Image
    caption: str
    has_covers: bool


class Sampler:
    """Tiles of one file: at most a page of them, spread evenly over its frames, however many there are."""

    def __init__(self, name: str) -> None:
        self.tiles: list[Tile] = []
        self._name = name if len(name) <= _NAME_LENGTH else "..." + name[3 - _NAME_LENGTH :]
        self._frames, self._step = 0, 1

    def add(self, pixels: NDArray[np.uint8], covers: NDArray[np.int64], time: float | None) -> None:
        if self._frames % self._step == 0:
            picture = Image.fromarray(pixels).convert("RGB")
            picture.thumbnail((_SIDE, _SIDE))
            pen = ImageDraw.Draw(picture)
            for edges in (covers * picture.width / pixels.shape[1]).tolist():
                pen.rectangle(edges, outline=_COVER)
            when = "" if time is None else f" at {time:.1f} s"
            self.tiles.append(Tile(picture, f"{self._name}{when}: {len(covers)}", bool(len(covers))))
        if len(self.tiles) > _TILES_PER_PAGE:
            self.tiles, self._step = self.tiles[::2], 2 * self._step
        self._frames += 1


class Sheets:
    """Writes `sheet.jpg`, `sheet-2.jpg` and so on, each as it fills."""

    def __init__(self, first: Path, inputs: Inputs, outputs: list[Path], overwrite: bool) -> None:
        if first.suffix.lower() not in pictures.FORMATS:
            raise ValueError(f"{first}: end the sheet's name in one of {', '.join(pictures.FORMATS)}")
        self._inputs, self._overwrite = inputs, overwrite
        self._taken = {file.resolve() for file in outputs if file.name.startswith(first.stem)}
        self._names = pictures.numbered(first)
        self._tiles: list[Tile] = []
        self.written: list[Path] = []
        self._check(first)

    def add(self, tiles: list[Tile]) -> None:
        for tile in tiles:
            self._tiles.append(tile)
            if len(self._tiles) == _TILES_PER_PAGE:
                self.flush()

    def flush(self) -> None:
        tiles, self._tiles = self._tiles, []
        if tiles:
            file = self._check(next(self._names))
            pictures.save(_page(tiles), file)
            self.written.append(file)

    def _check(self, file: Path) -> Path:
        self._inputs.check([file], overwrite=self._overwrite)
        if file.resolve() in self._taken:
            raise FileExistsError(f"{file} is also a redacted copy's name; choose another for --sheet")
        return file


def _page(tiles: list[Tile]) -> Image.Image:
    across, down = _SIDE + _GAP, max(tile.picture.height for tile in tiles) + _CAPTION + _GAP
    size = (_GAP + min(len(tiles), _COLUMNS) * across, _GAP + math.ceil(len(tiles) / _COLUMNS) * down)
    page = Image.new("RGB", size, _PAPER)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(12)
    for rank, (picture, caption, has_covers) in enumerate(tiles):
        left, top = _GAP + rank % _COLUMNS * across, _GAP + rank // _COLUMNS * down
        page.paste(picture, (left, top))
        pen.text((left, top + picture.height + 2), caption, _INK if has_covers else _NOTHING, font)
    return page
