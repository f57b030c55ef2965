"""The frames of a video file or a camera."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from boostcascade._extras import import_extra
from boostcascade.images import MAX_PIXELS
from boostcascade.video.pictures import Picture, orientation_of

if TYPE_CHECKING:
    import av
    import av.container

# These state their length, so a file whose contents end this many seconds before it has been cut.
_FORMATS_WITH_LENGTH, _SLACK_SECONDS = ("mov", "matroska", "avi"), 1.0
_MICROSECONDS = 1_000_000
_USUAL_RATE = Fraction(25)


@dataclass(frozen=True)
class Camera:
    """A live source, read through one of FFmpeg's input devices."""

    device: int | str = 0
    """A number; or a device's path on Linux, and its name on macOS. Windows takes only names."""
    format: str | None = None
    """The input device: by default v4l2, avfoundation or dshow, as the system is."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The input device's options, such as `video_size` and `framerate`."""

    def __str__(self) -> str:
        return f"camera {self.device}"

    def address(self) -> tuple[str, str, dict[str, str]]:
        """What FFmpeg opens, with which input device and options."""
        systems = {"darwin": "avfoundation", "win32": "dshow"}
        kind, name, options = self.format or systems.get(sys.platform, "v4l2"), str(self.device), {}
        if kind == "v4l2" and name.isdecimal():
            name = f"/dev/video{name}"
        elif kind == "dshow":
            if name.isdecimal():
                raise ValueError("on Windows, give a camera's name as Device Manager shows it, not a number")
            name = f"video={name}"
        elif kind == "avfoundation":
            options = {"framerate": "30"}  # FFmpeg asks for 29.97, which Mac cameras refuse.
        return name, kind, options | dict(self.options)


Source: TypeAlias = str | os.PathLike[str] | Camera


class Video:
    """An open source, to be read once."""

    def __init__(self, container: av.container.InputContainer, name: str, threads: int | None) -> None:
        from av.stream import Disposition

        moving = [one for one in container.streams.video if not one.disposition & Disposition.attached_pic]
        if not moving or moving[0].codec_context is None:
            raise OSError(f"{name}: there is no video in it that can be decoded")
        self.container, self.name, self.stream = container, name, moving[0]
        self.time_base = self.stream.time_base or Fraction(1, _MICROSECONDS)
        self.rate = self.stream.guessed_rate or _USUAL_RATE
        decoder = self.stream.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", threads or 0
        decoder.options = {"max_pixels": str(MAX_PIXELS)}

    @property
    def seconds(self) -> float | None:
        """The length that the file states."""
        return self.container.duration / _MICROSECONDS if self.container.duration else None

    def pictures(
        self, on_sound: Callable[[av.Packet[av.AudioStream]], None] | None = None
    ) -> Iterator[Picture]:
        """The frames in order. Packets of sound go to `on_sound` as they come."""
        start = (self.container.start_time or 0) / _MICROSECONDS
        stated = self.stream.sample_aspect_ratio
        aspect = Fraction(stated.numerator, stated.denominator) if stated else Fraction(1)
        if not 1 / 4 <= aspect <= 4:
            raise ValueError(f"{self.name}: its pixels are said to be {aspect} times as wide as high")
        step = max(1, round(1 / (self.rate * self.time_base)))
        last = None
        for frame in self._decoded(on_sound):
            if last is None:
                index, stamp, orientation = 0, frame.pts or 0, orientation_of(frame)
            else:
                # A bare stream has no times, and joined recordings start theirs again.
                is_later = frame.pts is not None and frame.pts > last.stamp
                index, stamp = last.index + 1, frame.pts if frame.pts and is_later else last.stamp + step
            last = Picture(frame, index, stamp, float(stamp * self.time_base) - start, orientation, aspect)
            yield last
        if last is None:
            raise OSError(f"{self.name}: there are no frames in it")

    def _decoded(self, on_sound: Callable[..., None] | None) -> Iterator[av.VideoFrame]:
        end = 0.0
        with named_errors(self.name, "the video is damaged or truncated"):
            packets = self.container.demux()
            for packet in packets:
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == self.stream.index:
                    yield from self.stream.decode(packet)
                elif on_sound and packet.stream and packet.stream.type == "audio" and packet.size:
                    on_sound(packet)
        states_length = self.container.format.name.startswith(_FORMATS_WITH_LENGTH)
        if states_length and self.seconds and end < self.seconds - _SLACK_SECONDS:
            raise OSError(f"{self.name}: the video is truncated, at {end:.1f} of {self.seconds:.1f} seconds")


@contextmanager
def open_video(source: Source, threads: int | None = None) -> Iterator[Video]:
    library = import_extra("av", "video")
    if isinstance(source, Camera):
        address, kind, options = source.address()
        with named_errors(str(source), "it cannot be opened"):
            container = library.open(address, format=kind, container_options=options)
        threads = 1  # Each further thread would hold a frame back.
    else:
        Path(source).open("rb").close()  # For the usual errors of a missing file or a folder.
        with named_errors(os.fspath(source), "not a video, or a damaged one"):
            # The prefix keeps a name with a colon from being taken for a network address.
            container = library.open(f"file:{os.fspath(source)}")
    with container:
        yield Video(container, str(source), threads)


@contextmanager
def named_errors(name: str, meaning: str) -> Iterator[None]:
    """FFmpeg's many kinds of error as an OSError that names the file."""
    from av.error import FFmpegError

    try:
        yield
    except FFmpegError as error:
        raise OSError(f"{name}: {meaning} ({error.strerror})") from error
