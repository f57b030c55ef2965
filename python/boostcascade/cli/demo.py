"""`boostcascade demo`."""

from __future__ import annotations

from pathlib import Path

import click

from boostcascade.cli import pictures
from boostcascade.cli.messages import note, wrote
from boostcascade.cli.results import Table
from boostcascade.demo import CREDIT, PHOTO
from boostcascade.detector import Detector
from boostcascade.drawing import draw
from boostcascade.images import load_image

_PICTURE = Path("boostcascade-demo.jpg")


@click.command(short_help="Find the face in a photo that comes with the package.")
def demo() -> None:
    """Find the face in a photo that comes with the package, and draw it into boostcascade-demo.jpg.

    If a different file has that name, it is kept and the picture's name gets a number.

    \b
    Example:
      boostcascade demo
    """
    pixels = load_image(PHOTO)
    found = Detector.load().detect(pixels)
    note(f"The photo: {CREDIT}.")
    click.echo(Table([PHOTO.name]).rows(PHOTO.name, found))
    contents = pictures.encode(draw(pixels, found), _PICTURE.suffix)
    wrote(next(file for file in pictures.numbered(_PICTURE) if _place(contents, file)))
    note("Now try your own: boostcascade detect PHOTO --draw found.jpg")


def _place(contents: bytes, file: Path) -> bool:
    """Whether the file now holds `contents`. One that exists is left as it is."""
    try:
        with file.open("xb") as new:
            new.write(contents)
    except FileExistsError:
        return file.is_file() and file.read_bytes() == contents
    return True
