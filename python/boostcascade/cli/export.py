"""`boostcascade export`."""

from __future__ import annotations

from pathlib import Path

import click

from boostcascade.cli.messages import wrote
from boostcascade.detector import Detector
from boostcascade.outputs import Inputs


@click.command(short_help="Write a Haar or LBP model as an OpenCV XML file.")
@click.argument("model")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE.xml",
    help="The file to write.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def export(model: str, output: Path, overwrite: bool) -> None:
    """Write MODEL as an XML file for OpenCV's CascadeClassifier.

    A model that XML cannot express is refused, with the reason.

    \b
    Example:
      boostcascade train photos/ --method lbp -o plates.bcm
      boostcascade export plates.bcm -o plates.xml
    """
    Inputs([model]).check([output], overwrite=overwrite)
    Detector.load(model).export(output)
    wrote(output)
