"""`boostcascade train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from boostcascade import training
from boostcascade.cli.interrupts import termination_as_interrupt
from boostcascade.cli.messages import note, printable, wrote
from boostcascade.training.api import medium_for
from boostcascade.training.options import checked
from boostcascade.training.state import checkpoint_path


@click.command(short_help="Train a detector on annotated photos or crops.")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="MODEL",
    help="The model file to write; by convention it ends in .bcm.",
)
@click.option("--backgrounds", multiple=True, metavar="DIR", help="Photos without objects. May be repeated.")
@click.option(
    "--method",
    type=click.Choice([*training.METHODS, "depth", "imct"]),
    default="granular",
    show_default=True,
    help="The features, learner and cascade. Depth frames take depth (their default), imct or mct.",
)
@click.option("--label", help="The class to detect, by name or id, where the data has several.")
@click.option("--window", metavar="WxH", help="The object's size in the model.  [default: from the boxes]")
@click.option("--no-mirror", is_flag=True, help="Do not mirror the objects, as for text.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Decides every random choice."
)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Stop after this long, with the model so far.",
)
@click.option("--resume", is_flag=True, help="Go on with an unfinished run of MODEL.")
@click.option("--overwrite", is_flag=True, help="Replace MODEL, and any unfinished run of it.")
@click.option("--threads", type=click.IntRange(min=1), help="The most threads to use.  [default: all cores]")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="A training option. May be repeated."
)
@click.option("--quiet", is_flag=True, help="Print no progress and no summary.")
def train(
    data: tuple[str, ...],
    output: Path,
    backgrounds: tuple[str, ...],
    method: str,
    window: str | None,
    no_mirror: bool,
    settings: tuple[str, ...],
    quiet: bool,
    **arguments: Any,
) -> None:
    """Train a detector on DATA: annotated photos, or crops with --backgrounds.

    DATA is a folder or an annotation file: boxes.csv, COCO, YOLO, Pascal VOC, dlib or OpenCV. Several are
    joined. A heads.csv trains a detector for depth frames.
    After Ctrl-C, or at the time limit, --resume goes on from where it stopped.

    \b
    Examples:
      boostcascade train photos/ -o plates.bcm
      boostcascade train crops/ --backgrounds streets/ -o cars.bcm
    """
    flags = ([] if window is None else [f"window={window}"]) + (["mirror=false"] if no_mirror else [])
    options = _options([*flags, *settings])
    # Only fields of `Options` pass, so --set cannot reach the other arguments of `train`.
    medium, method = medium_for(data, method)
    checked(method, options, medium.options_type)
    before = {file: _version(file) for file in (output, checkpoint_path(output))}
    try:
        with termination_as_interrupt():
            training.train(
                list(data),
                list(backgrounds) or None,
                method,
                output=output,
                verbose=not quiet,
                **arguments,
                **options,
            )
    except KeyboardInterrupt:
        changed = {file for file, version in before.items() if _version(file) != version}
        note(_what_is_left(output, changed, arguments["resume"], arguments["overwrite"]))
        raise
    if not quiet:
        wrote(output)


def _options(settings: list[str]) -> dict[str, Any]:
    options: dict[str, str] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise click.BadParameter(f"give KEY=VALUE, not {setting!r}", param_hint="--set")
        if options.setdefault(key, value) != value:
            raise click.UsageError(f"{key!r} is given twice, as {options[key]!r} and as {value!r}")
    return options


def _version(file: Path) -> tuple[int, int] | None:
    """Changes whenever the file is replaced."""
    if not file.exists():
        return None
    status = file.stat()
    return status.st_ino, status.st_mtime_ns


def _what_is_left(output: Path, changed: set[Path], resumed: bool, overwrote: bool) -> str:
    checkpoint, model = checkpoint_path(output), printable(output)
    if not (checkpoint.exists() and (resumed or checkpoint in changed)):
        if output in changed:
            return f"Interrupted, but training had finished: {model} is complete."
        return "Interrupted before anything was saved."
    if output in changed:
        saved = f"{model} holds the model so far, and can be used."
    elif output.exists():
        saved = f"{model} is as it was."
    else:
        saved = "It was too early for a usable model."
    how = "" if resumed else " with --resume in place of --overwrite" if overwrote else " with --resume"
    return (
        f"Interrupted. {saved}\n"
        f"The run is saved in {printable(checkpoint)}. To go on, repeat the command{how}."
    )
