"""The options that `detect` and `redact` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from boostcascade.detector import DEFAULT_MODEL

_Command = TypeVar("_Command", bound=Callable[..., Any])


def search_options(*, min_size: str, threshold: str, angles: str) -> Callable[[_Command], _Command]:
    """The model and the arguments of `Detector.detect`, with the defaults as the help should state them."""
    options = [
        click.option(
            "--model",
            default=DEFAULT_MODEL,
            show_default=True,
            help="A bundled model's name, a model file or an OpenCV XML file.",
        ),
        click.option(
            "--min-size",
            type=float,
            metavar="PIXELS",
            help=f"The least width of a box.  [default: {min_size}]",
        ),
        click.option("--max-size", type=float, metavar="PIXELS", help="The greatest width of a box."),
        click.option(
            "--threshold",
            type=click.FloatRange(0, 1),
            metavar="SCORE",
            help=f"The least score; 0 gives all that passed the cascade.  [default: {threshold}]",
        ),
        click.option(
            "--angles",
            callback=_numbers,
            metavar="A,B,...",
            help=f"The rolls to look at, in degrees counter-clockwise.  [default: {angles}]",
        ),
        click.option(
            "--region", callback=_numbers, metavar="X,Y,W,H", help="Search only this part of each picture."
        ),
        click.option(
            "--threads", type=click.IntRange(min=1), help="The most threads to use.  [default: all cores]"
        ),
    ]

    def add(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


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
