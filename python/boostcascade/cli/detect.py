"""`boostcascade detect`."""

from __future__ import annotations

from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from boostcascade import drawing
from boostcascade.cli import pictures
from boostcascade.cli.detect_depth import also_on_depth
from boostcascade.cli.messages import complain, wrote
from boostcascade.cli.results import Table, json_line
from boostcascade.detections import Detections
from boostcascade.detector import DEFAULT_MODEL, Detector
from boostcascade.images import load_image


def _numbers(_: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"give numbers with commas between them, not {text!r}") from None
    if option.name == "region" and len(numbers) != 4:
        raise click.BadParameter(f"give four numbers, X,Y,W,H, not {text!r}")
    return numbers


@click.command(short_help="Find faces, or another model's objects, in photos.")
@click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    show_default=True,
    help="A bundled model's name, a model file or an OpenCV XML file.",
)
@click.option(
    "--min-size", type=float, metavar="PIXELS", help="The least width of a box.  [default: the model's own]"
)
@click.option("--max-size", type=float, metavar="PIXELS", help="The greatest width of a box.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="SCORE",
    help="The least score; 0 gives all that passed the cascade.  [default: the model's own]",
)
@click.option(
    "--angles",
    callback=_numbers,
    metavar="A,B,...",
    help="The rolls to look at, in degrees counter-clockwise.  [default: 0]",
)
@click.option("--region", callback=_numbers, metavar="X,Y,W,H", help="Search only this part of each photo.")
@click.option("--threads", type=click.IntRange(min=1), help="The most threads to use.  [default: all cores]")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each photo.")
@click.option("--draw", metavar="PATH", help="Draw the boxes: into a file, or a folder for several photos.")
@click.option("--overwrite", is_flag=True, help="Let --draw replace files, though never a PHOTO.")
@also_on_depth
@click.pass_context
def detect(
    context: click.Context,
    /,
    photos: tuple[str, ...],
    model: str,
    as_json: bool,
    draw: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Find faces, or another model's objects, in each PHOTO.

    Boxes are the left, top, width and height in pixels, best first. A photo that cannot be read is named
    on standard error and makes the exit status 1; the others are still searched.

    \b
    Examples:
      boostcascade detect photo.jpg --draw found.jpg
      boostcascade detect *.jpg --angles -30,0,30 --json
      boostcascade detect depth.png --model depth-face --focal-px 580
    """
    detector = Detector.load(model)
    # A bad option is reported once, here, and not for every photo.
    detector.detect(np.zeros((0, 0), np.uint8), **options)
    files = [] if draw is None else pictures.plan(photos, draw, overwrite=overwrite)
    table, failed = Table(photos), False
    for index, photo in enumerate(photos):
        try:
            pixels, found = search(detector, photo, options)
        except (OSError, ValueError) as error:
            complain(error)
            failed = True
            continue
        click.echo(json_line(photo, pixels, found) if as_json else table.rows(photo, found))
        if files:
            pictures.save(drawing.draw(pixels, found), files[index])
            wrote(files[index])
    context.exit(int(failed))


def search(detector: Detector, photo: str, options: dict[str, Any]) -> tuple[NDArray[np.uint8], Detections]:
    """Every error names the photo."""
    pixels = load_image(photo)
    try:
        return pixels, detector.detect(pixels, **options)
    except ValueError as error:
        raise ValueError(f"{photo}: {error}") from None
