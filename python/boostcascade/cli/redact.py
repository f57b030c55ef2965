"""`boostcascade redact`."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from boostcascade import parallel
from boostcascade.cli import pictures
from boostcascade.cli.contact_sheets import Sampler, Sheets, Tile
from boostcascade.cli.inputs import Listing, runs_by_kind
from boostcascade.cli.interrupts import termination_as_interrupt
from boostcascade.cli.messages import note, printable, wrote
from boostcascade.cli.options import search_options
from boostcascade.cli.progress import progress
from boostcascade.detector import Detector
from boostcascade.folders import is_video
from boostcascade.images import FILE_ERRORS
from boostcascade.outputs import Inputs
from boostcascade.redaction import STYLES, Redactor, Report, photo_files
from boostcascade.redaction.redactor import MARGIN
from boostcascade.redaction.search import THRESHOLD


@click.command(short_help="Cover the faces in photos and video.")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "-o", "--output", required=True, metavar="PATH", help="The copy to write, or a folder for several."
)
@click.option(
    "--style",
    type=click.Choice(STYLES),
    default="fill",
    show_default=True,
    help="Only fill keeps nothing of a face.",
)
@click.option(
    "--margin",
    type=float,
    default=MARGIN,
    show_default=True,
    metavar="SHARE",
    help="What to add on each side of a box, as a share of its size.",
)
@search_options(min_size="2/3 of the model's own", threshold=str(THRESHOLD), angles="all round")
@click.option(
    "--sheet",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write contact sheets of the copies, to look through for missed faces.",
)
@click.option("--json", "as_json", is_flag=True, help="Report on each file in a line of JSON.")
@click.option("--overwrite", is_flag=True, help="Replace earlier copies, though never a SOURCE.")
@click.pass_context
def redact(
    context: click.Context,
    /,
    sources: tuple[str, ...],
    output: str,
    model: str,
    sheet: Path | None,
    as_json: bool,
    overwrite: bool,
    threads: int | None,
    **options: Any,
) -> None:
    """Copy each SOURCE with its faces covered and its tags dropped: a photo, a video, a folder or a glob.

    Some faces will be missed, so look through the copies before you share them. Sound is kept as it is.
    A file that cannot be read is named on standard error, gets no copy and makes the exit status 1.

    \b
    Examples:
      boostcascade redact photo.jpg -o covered.jpg
      boostcascade redact holiday/ -o to-share/ --sheet review.jpg
      boostcascade redact street.mp4 -o covered.mp4 --model plates.bcm
    """
    redactor = Redactor(Detector.load(model), **options)
    listing = Listing.of(sources, videos=True, skip=[output])
    paths, inputs = listing.paths, Inputs([model, *listing.paths])
    copies = pictures.destinations(listing, output, "-o", photo_files.FORMATS)
    inputs.check(copies, overwrite=overwrite)
    sheets = Sheets(sheet, inputs, copies, overwrite) if sheet else None

    def work(threads: int | None, index: int) -> tuple[Report, list[Tile]] | Exception:
        sampler = Sampler(printable(copies[index].name))

        def on_frame(pixels: NDArray[np.uint8], covers: NDArray[np.int64], time: float | None) -> None:
            if sheets:
                sampler.add(pixels, covers, time)
            if time is not None and is_video(paths[index]):
                shown.frame_done(time)

        try:
            report = redactor.file(
                paths[index], copies[index], overwrite=overwrite, threads=threads, on_frame=on_frame
            )
        except FILE_ERRORS as error:
            return error
        return report, sampler.tiles

    done = bare = 0
    with termination_as_interrupt(), progress(len(paths), any(map(is_video, paths))) as shown:
        for problem in listing.problems:
            shown.fail(problem)
        for are_videos, indices in runs_by_kind(paths):
            at_once, each = parallel.share_threads(threads, 1 if are_videos else len(indices))
            with closing(parallel.map_in_order(partial(work, each), indices, at_once)) as outcomes:
                for index, outcome in zip(indices, outcomes, strict=True):
                    if isinstance(outcome, Exception):
                        shown.fail(outcome)
                    else:
                        report, tiles = outcome
                        shown.make_way()
                        click.echo((_json if as_json else _line)(paths[index], copies[index], report))
                        done, bare = done + 1, bare + (not report.objects)
                        if sheets:
                            sheets.add(tiles)
                    shown.file_done()
    if sheets:
        sheets.flush()
        for file in sheets.written:
            wrote(file)
    _sum_up(done, bare, len(paths) - done, listing.skipped_others)
    context.exit(int(shown.failed))


def _json(source: str, copy: Path, report: Report) -> str:
    return json.dumps(
        {"image": source, "output": str(copy), **asdict(report), "share": round(report.share, 4)}
    )


def _line(source: str, copy: Path, report: Report) -> str:
    frames = f" in {report.frames_covered:,} of {report.frames:,} frames" if report.frames > 1 else ""
    covered = f"{report.objects:,} covered{frames}, {report.share:.1%} of the picture"
    left_out = f"; left out: {', '.join(report.left_out)}" if report.left_out else ""
    return printable(f"{source} -> {copy}: {covered if report.objects else 'NOTHING FOUND'}{left_out}")


def _sum_up(done: int, bare: int, failed: int, skipped: int) -> None:
    counts = {"with nothing found": bare, "failed": failed, "other files, not copied": skipped}
    details = "".join(f"; {name}: {count:,}" for name, count in counts.items() if count)
    advice = " Some faces may have been missed: look before you share." if done else ""
    note(f"Copies written: {done:,}{details}.{advice}")
