"""`boostcascade detect`."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click
import numpy as np

from boostcascade import parallel
from boostcascade.cli import formats, pictures
from boostcascade.cli.crops import Crops
from boostcascade.cli.detect_depth import also_on_depth
from boostcascade.cli.inputs import Listing, runs_by_kind
from boostcascade.cli.interrupts import termination_as_interrupt
from boostcascade.cli.messages import note, wrote
from boostcascade.cli.options import search_options
from boostcascade.cli.progress import Progress, progress
from boostcascade.cli.results import Result
from boostcascade.detector import Detector
from boostcascade.folders import is_video
from boostcascade.images import FILE_ERRORS, load_image
from boostcascade.outputs import Inputs, replacing

if TYPE_CHECKING:
    from boostcascade.video import Camera, Frame


@click.command(short_help="Find faces, or another model's objects, in photos and video.")
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@search_options(min_size="the model's own", threshold="the model's own", angles="0")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each photo or frame.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row of CSV for each box.")
@click.option("--coco", "as_coco", is_flag=True, help="Print a COCO annotation file.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the results here: as .jsonl, .csv, .json (COCO) or .txt.",
)
@click.option("--draw", metavar="PATH", help="Draw the boxes: into a file, or a folder for several.")
@click.option("--crop", metavar="DIR", help="Save each object as a picture in this folder.")
@click.option(
    "--crop-size",
    type=click.IntRange(1, 4096),
    metavar="PIXELS",
    help="Align the crops, in squares this wide.",
)
@click.option("--videos", is_flag=True, help="Search the videos in folders too.")
@click.option("--camera", metavar="DEVICE", help="Watch a camera, such as 0, until Ctrl-C.")
@click.option(
    "--every", type=click.IntRange(min=1), default=1, metavar="N", help="Search each Nth frame only."
)
@click.option("--no-track", is_flag=True, help="Give each frame's own boxes: no ids, smoothing or bridging.")
@click.option("--overwrite", is_flag=True, help="Replace existing files, though never a SOURCE.")
@also_on_depth
@click.pass_context
def detect(
    context: click.Context,
    /,
    sources: tuple[str, ...],
    model: str,
    as_json: bool,
    as_csv: bool,
    as_coco: bool,
    output: Path | None,
    draw: str | None,
    crop: str | None,
    crop_size: int | None,
    videos: bool,
    camera: str | None,
    every: int,
    no_track: bool,
    overwrite: bool,
    threads: int | None,
    **options: Any,
) -> None:
    """Find faces, or another model's objects, in each SOURCE: a photo, a video, a folder or a glob.

    Boxes are the left, top, width and height in pixels, best first. A file that cannot be read is named
    on standard error and makes the exit status 1; the others are still searched.

    \b
    Examples:
      boostcascade detect photo.jpg --draw found.jpg
      boostcascade detect holiday/ -o faces.csv --crop faces/
      boostcascade detect clip.mp4 --min-size 48 --json
      boostcascade detect depth.png --model depth-face --focal-px 580
    """
    if bool(sources) == (camera is not None):
        raise click.UsageError("give a SOURCE or --camera" + (", not both" if sources else ""))
    if camera is not None and (draw or crop):
        raise click.UsageError("--draw and --crop need files, not --camera")
    if crop_size and not crop:
        raise click.UsageError("--crop-size needs --crop")
    asked = [kind for kind, flag in (("json", as_json), ("csv", as_csv), ("coco", as_coco)) if flag]
    kind = formats.kind_for(asked, output)
    detector = Detector.load(model)
    # A bad option is reported once, here, and not for every photo.
    detector.detect(np.zeros((0, 0), np.uint8), **options)

    listing = Listing.of(sources, videos=videos, skip=(draw, crop))
    has_video = camera is not None or any(map(is_video, listing.paths))
    if has_video and no_track and (crop or (draw and every > 1)):
        raise click.UsageError("in a video, --crop, and --draw with --every, need tracking")
    inputs = Inputs([model, *listing.paths] if output or draw or crop else [])
    drawings = pictures.destinations(listing, draw, "--draw", pictures.FORMATS) if draw else []
    inputs.check([*drawings, *([output] if output else [])], overwrite=overwrite)
    crops = Crops(listing, crop, crop_size, inputs, overwrite) if crop else None
    if listing.skipped_videos:
        note(f"Videos passed over: {listing.skipped_videos:,}. To search them too, add --videos.")

    with (
        termination_as_interrupt(),
        _opened(output, kind) as stream,
        formats.writing(kind, stream, listing.paths or [f"camera {camera}"], has_video) as results,
        progress(len(listing.paths), has_video) as shown,
    ):
        shares_terminal = stream.isatty()

        def report(result: Result) -> None:
            if shares_terminal:
                shown.make_way()
            results.add(result)
            if output is None:
                stream.flush()

        for problem in listing.problems:
            shown.fail(problem)
        video_options = {"track": not no_track, "every": every}
        job = _Job(detector, options, video_options, threads, listing.paths, drawings, crops, report, shown)
        if camera is None:
            job.run()
        else:
            job.watch(camera)
    for target in (draw if drawings else None, output):
        if target and Path(target).exists():
            wrote(Path(target))
    context.exit(int(shown.failed))


@contextmanager
def _opened(output: Path | None, kind: str) -> Iterator[TextIO]:
    """A name that is not UTF-8 goes out as the bytes that it is."""
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A CSV file is read back as UTF-8, but Windows gives a pipe its legacy code page.
            sys.stdout.reconfigure(encoding="utf-8" if kind == "csv" else None, errors="surrogateescape")
        yield sys.stdout
        return
    with replacing(output) as path, path.open("w", encoding="utf-8", errors="surrogateescape") as file:
        yield file


@dataclass
class _Job:
    detector: Detector
    options: dict[str, Any]
    video_options: dict[str, Any]
    threads: int | None
    paths: list[str]
    drawings: list[Path]
    crops: Crops | None
    report: Callable[[Result], None]
    progress: Progress

    def run(self) -> None:
        for are_videos, indices in runs_by_kind(self.paths):
            at_once, each = parallel.share_threads(self.threads, len(indices))
            outcomes: Generator[Result | Exception | None, None, None]
            if are_videos:
                outcomes = (outcome for index in indices for outcome in self._video(index))
            else:
                outcomes = parallel.map_in_batches(partial(self._photo, each), indices, at_once)
            with closing(outcomes):
                for outcome in outcomes:
                    self._take(outcome)

    def watch(self, device: str) -> None:
        from boostcascade.video import Camera

        camera = Camera(device)
        with suppress(KeyboardInterrupt), closing(self._frames(camera)) as frames:  # Its only way to end.
            for frame in frames:
                self._take(Result(str(camera), frame.found, frame.index, frame.time))

    def _take(self, outcome: Result | Exception | None) -> None:
        """A result, a file's failure, or None for the end of a video."""
        if isinstance(outcome, Result):
            self.report(outcome)
        elif outcome is not None:
            self.progress.fail(outcome)
        if isinstance(outcome, Result) and outcome.frame is not None:
            self.progress.frame_done(outcome.time)
        else:
            self.progress.file_done()

    def _photo(self, threads: int, index: int) -> Result | Exception:
        path = self.paths[index]
        try:
            found = self.detector.detect(path, threads=threads, **self.options)
            if self.drawings or (self.crops and found):
                pixels = load_image(path)  # At full size, which the search may not have needed.
                if self.drawings:
                    pictures.save(found.draw(pixels), self.drawings[index])
                if self.crops:
                    self.crops.save_photo(index, pixels, found)
        except FILE_ERRORS as error:
            return error
        return Result(path, found)

    def _video(self, index: int) -> Iterator[Result | Exception | None]:
        path = self.paths[index]
        try:
            with closing(self._frames(path)) as found:
                frames = self.crops.saving_video(index, found) if self.crops else found
                if self.drawings:
                    frames = _drawing(Path(path), self.drawings[index], frames, self.threads)
                yield from (Result(path, frame.found, frame.index, frame.time) for frame in frames)
        except FILE_ERRORS as error:
            yield error
        else:
            yield None

    def _frames(self, source: str | Camera) -> Generator[Frame, None, None]:
        return self.detector.detect_video(source, threads=self.threads, **self.video_options, **self.options)


def _drawing(source: Path, output: Path, frames: Iterator[Frame], threads: int | None) -> Iterator[Frame]:
    """Pass the frames on, and write the video with their boxes."""
    from boostcascade.video.writing import rewriting

    with rewriting(source, output, threads) as copy:
        for picture, frame in zip(copy.pictures(), frames, strict=True):
            copy.add(picture, np.asarray(frame.found.draw(frame.image)))
            yield frame
