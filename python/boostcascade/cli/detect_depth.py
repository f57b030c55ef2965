"""`boostcascade detect` with a depth model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from boostcascade import _native
from boostcascade.cli import pictures
from boostcascade.cli.inputs import Listing
from boostcascade.cli.messages import complain, wrote
from boostcascade.cli.results import Result, Table, json_line
from boostcascade.depth import DepthDetector, colourise, load_depth
from boostcascade.depth.detector import DEFAULT_DEPTH_MODEL
from boostcascade.depth.frames import DEPTH_SUFFIXES
from boostcascade.detector import Detector
from boostcascade.outputs import Inputs

Command = Callable[..., None]

_OWN = ("focal_px", "unit", "principal_point", "min_distance", "max_distance")
_SHARED = ("sources", "model", "as_json", "draw", "overwrite", "threshold", "threads")


def _point(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter(f"give two numbers, X,Y, not {text!r}") from None
    return x, y


def camera_options(command: Command) -> Command:
    """Adds --focal-px and --unit."""
    unit = click.option(
        "--unit",
        help="Depth: mm, cm, m, or the metres in one step.  [default: mm for integers, m for floats]",
    )
    focal = click.option("--focal-px", type=float, metavar="PIXELS", help="Depth: the camera's focal length.")
    return focal(unit(command))


def load_for_camera(model: str, camera: dict[str, Any]) -> Detector | DepthDetector:
    """Whichever kind the model is; but the values of `camera_options` are for a depth model only."""
    is_depth = any(value is not None for value in camera.values()) or _native.DepthModel.is_at(model)
    return DepthDetector.load(model) if is_depth else Detector.load(model)


def also_on_depth(for_pictures: Command) -> Command:
    """Adds the options for depth frames, and takes over when they or a depth model are given."""

    @camera_options
    @click.option(
        "--principal-point",
        callback=_point,
        metavar="X,Y",
        help="Depth: the optical axis.  [default: the centre]",
    )
    @click.option("--min-distance", type=float, metavar="METRES", help="Depth: the nearest head to look for.")
    @click.option("--max-distance", type=float, metavar="METRES", help="Depth: the farthest.")
    @functools.wraps(for_pictures)
    def command(**arguments: Any) -> None:
        context = click.get_current_context()
        given = {name for name in arguments if context.get_parameter_source(name) != ParameterSource.DEFAULT}
        if given & set(_OWN) and "model" not in given:
            arguments["model"] = DEFAULT_DEPTH_MODEL
        if not (given & set(_OWN) or _native.DepthModel.is_at(arguments["model"])):
            return for_pictures(**{name: value for name, value in arguments.items() if name not in _OWN})
        detector = DepthDetector.load(arguments.pop("model"))
        for option in context.command.params:
            if option.name in given - {*_OWN, *_SHARED}:
                raise click.UsageError(f"{option.opts[-1]} does not apply to depth frames")
        wanted = {name: value for name, value in arguments.items() if name in (*_OWN, *_SHARED)}
        context.exit(_detect(detector, **wanted))

    return command


def _detect(
    detector: DepthDetector,
    sources: Sequence[str],
    as_json: bool,
    draw: str | None,
    overwrite: bool,
    **options: Any,
) -> int:
    """Returns the exit status."""
    if options["focal_px"] is None and detector._model.sizing[-1] is None:
        raise click.UsageError("this model needs --focal-px, the depth camera's focal length in pixels")
    # A bad option is reported once, here, and not for every frame.
    detector.detect(np.zeros((0, 0), np.uint16), **options)
    if not sources:
        raise click.UsageError("give a depth frame, or a folder of them")
    names = [name for source in sources for name in _frames_in(source)]
    listing = Listing.of(names, videos=False)
    files = [] if draw is None else pictures.destinations(listing, draw, "--draw", pictures.FORMATS)
    Inputs(listing.paths).check(files, overwrite=overwrite)
    for problem in listing.problems:
        complain(problem)
    table, failed = Table(listing.paths, "metres"), bool(listing.problems)
    for index, name in enumerate(listing.paths):
        try:
            depths = load_depth(name)
            try:
                found = detector.detect(depths, **options)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        except (OSError, ValueError) as error:
            complain(error)
            failed = True
            continue
        metres = [f"{distance:6.2f}" for distance in np.asarray(found.distances)]
        click.echo(json_line(Result(name, found)) if as_json else table.rows(name, found, metres))
        if files:
            pictures.save(found.draw(colourise(depths, options["unit"])), files[index])
            wrote(files[index])
    return int(failed)


def _frames_in(source: str) -> list[str]:
    if not Path(source).is_dir():
        return [source]
    # Imported here, as it brings the data set readers with it.
    from boostcascade.datasets.files import list_files

    names = [str(file) for file in list_files(Path(source)) if file.suffix.lower() in DEPTH_SUFFIXES]
    if not names:
        raise ValueError(f"{source} holds no depth frames ({', '.join(sorted(DEPTH_SUFFIXES))})")
    return names
