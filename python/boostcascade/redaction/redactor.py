"""`Redactor`: from an image or a file to its covered copy."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from boostcascade.detector import Detector
from boostcascade.folders import is_video
from boostcascade.images import ImageInput, as_array
from boostcascade.outputs import Inputs, replacing
from boostcascade.redaction import photo_files
from boostcascade.redaction.covering import STYLES, Covers, Style, cover, covers_of, in_pixels
from boostcascade.redaction.search import Search
from boostcascade.redaction.timeline import Timeline
from boostcascade.video.detection import search
from boostcascade.video.writing import rewriting

MARGIN = 0.1
_MAX_MARGIN = 10

OnFrame: TypeAlias = Callable[[NDArray[np.uint8], NDArray[np.int64], float | None], None]
"""Is given each frame's covered pixels, its covers as left, top, right and bottom, and its time if any."""


@dataclass
class Report:
    """What was done to one file."""

    objects: int = 0
    """The boxes covered in a photo, or the tracks in moving pictures. False alarms are among them."""
    frames: int = 0
    frames_covered: int = 0
    """The frames with at least one cover."""
    share: float = 0.0
    """The part of a frame that is covered, on average."""
    covers: list[list[int]] = field(default_factory=list)
    """Left, top, right and bottom of each cover, if there is only one frame."""
    left_out: list[str] = field(default_factory=list)
    """What the copy lacks, beside the tags that are always dropped."""


class Redactor:
    """Covers what a detector finds, with defaults that favour recall. Threads can share one."""

    def __init__(
        self,
        detector: Detector | None = None,
        *,
        style: Style = "fill",
        margin: float = MARGIN,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        angles: Iterable[float] | float | None = None,
        region: Sequence[float] | None = None,
    ) -> None:
        """
        Args:
            detector: By default the bundled face model.
            style: "fill" keeps nothing of what it covers; "pixelate" and "blur" keep up to 36 mean colours.
            margin: What is added on each side of a box, as a share of its size, beside 5 pixels.
            min_size, max_size, threshold, angles, region: As for `Detector.detect`, but by default it looks
                for smaller, weaker and rolled objects too.
        """
        if style not in STYLES:
            raise ValueError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
        if not 0 <= margin <= _MAX_MARGIN:
            raise ValueError(f"margin must be from 0 to {_MAX_MARGIN}, not {margin}")
        self._detector = detector or Detector.load()
        self._search = Search(self._detector, min_size, max_size, threshold, angles, region)
        self._style, self._margin = style, margin

    def image(self, image: ImageInput, *, threads: int | None = None) -> NDArray[np.uint8]:
        """A covered copy of an image's 8-bit pixels."""
        pixels = as_array(image).copy()
        self._paint(pixels, covers_of(self._search(pixels, threads), self._margin), None, Report(), None)
        return pixels

    def file(
        self,
        source: str | os.PathLike[str],
        output: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        threads: int | None = None,
        on_frame: OnFrame | None = None,
    ) -> Report:
        """Write a covered copy of a photo or a video, without its tags. `output` is never `source`."""
        target = Path(output)
        Inputs([source]).check([target], overwrite=overwrite)
        return (self._video if is_video(source) else self._photo)(Path(source), target, threads, on_frame)

    def _photo(self, source: Path, output: Path, threads: int | None, on_frame: OnFrame | None) -> Report:
        photo = photo_files.read(source)
        file_format = photo_files.format_for(output, photo)
        try:
            found = [self._search(frame, threads) for frame in photo.frames]
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from None
        report = Report(left_out=photo.left_out)
        if photo.milliseconds:
            timeline = Timeline(self._margin, self._detector.threshold)
            times = [time / 1000 for time in itertools.accumulate([0, *photo.milliseconds[:-1]])]
            moving = timeline.covers(zip(times, found, strict=True))
            for frame, covers, time in zip(photo.frames, moving, times, strict=True):
                self._paint(frame, covers, time, report, on_frame)
            report.objects = timeline.track_count
        else:
            for frame, boxes in zip(photo.frames, found, strict=True):
                self._paint(frame, covers_of(boxes, self._margin), None, report, on_frame)
            report.objects = sum(map(len, found))
        contents = photo_files.encode(photo, file_format)
        with replacing(output) as partial:
            partial.write_bytes(contents)
        return report

    def _video(self, source: Path, output: Path, threads: int | None, on_frame: OnFrame | None) -> Report:
        """The search reads the file by itself, ahead of the painting, so that only boxes wait in memory."""
        report, timeline = Report(), Timeline(self._margin, self._detector.threshold)
        searched = search(source, self._search, self._detector.uses_colour, threads)
        with closing(searched), rewriting(source, output, threads) as copy:
            moving = timeline.covers(
                (picture.time, found) for picture, found in searched if found is not None
            )
            for picture, covers in zip(copy.pictures(), moving, strict=True):
                copy.add(picture, self._paint(picture.rgb(), covers, picture.time, report, on_frame))
            report.left_out = copy.left_out()
        report.objects = timeline.track_count
        return report

    def _paint(
        self,
        pixels: NDArray[np.uint8],
        covers: Covers,
        time: float | None,
        report: Report,
        on_frame: OnFrame | None,
    ) -> NDArray[np.uint8]:
        edges = in_pixels(covers, (pixels.shape[1], pixels.shape[0]))
        report.frames += 1
        report.frames_covered += bool(len(edges))
        report.share += (cover(pixels, edges, self._style) - report.share) / report.frames
        report.covers = edges.tolist() if report.frames == 1 else []
        if on_frame:
            on_frame(pixels, edges, time)
        return pixels
