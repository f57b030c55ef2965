"""`boostcascade inspect`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from boostcascade import inspection
from boostcascade.cli.detect_depth import camera_options, load_for_camera
from boostcascade.cli.messages import printable_lines, wrote
from boostcascade.demo import PHOTO
from boostcascade.detector import Detector
from boostcascade.outputs import Inputs, new_plot


@click.command(short_help="Show how a model was trained, and what it looks at.")
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option(
    "--picture",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Draw the first features and the survivors by depth (needs matplotlib).",
)
@click.option(
    "--photo",
    "photos",
    multiple=True,
    metavar="PHOTO",
    help="Count the survivors on this photo, not on the demo's. May be repeated.",
)
@click.option("--overwrite", is_flag=True, help="Let --picture replace a file.")
@camera_options
def inspect(
    model: str, as_json: bool, picture: Path | None, photos: tuple[str, ...], overwrite: bool, **camera: Any
) -> None:
    """Show the card of MODEL: its shape, how it was trained and how it did on held-out photos.

    With --picture or --photo, also count the windows that survive to each depth of the cascade.

    \b
    Example:
      boostcascade inspect face-fast --picture inside.png
    """
    detector = load_for_camera(model, camera)
    if picture and not photos and not isinstance(detector, Detector):
        raise click.UsageError("for a depth model, --picture needs a frame: --photo FRAME --focal-px PIXELS")
    if picture:
        Inputs([model, *photos]).check([picture], overwrite=overwrite)
        new_plot(picture, overwrite=overwrite)
    survivors = (
        inspection.count_survivors(detector, photos or [PHOTO], **camera) if picture or photos else None
    )
    if as_json:
        counts = {"survivors": asdict(survivors)} if survivors else {}
        click.echo(json.dumps(inspection.facts(detector) | counts, indent=2))
    else:
        click.echo(printable_lines(inspection.describe(detector)))
        if survivors:
            click.echo(f"\n{survivors.summary()}")
    if picture and survivors:
        wrote(inspection.save_picture(detector, survivors, picture, overwrite=overwrite))
