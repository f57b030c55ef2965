"""A copy of a video with other pictures, the same timing and the same sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from boostcascade.outputs import replacing
from boostcascade.video.pictures import Picture
from boostcascade.video.reading import Video, named_errors, open_video

if TYPE_CHECKING:
    import av
    import av.container


class _Format(NamedTuple):
    container: str
    codec: str = "libx264"
    options: tuple[tuple[str, str], ...] = (("crf", "18"), ("preset", "veryfast"))


FORMATS = {
    ".mp4": _Format("mp4"),
    ".m4v": _Format("mp4"),
    ".mov": _Format("mov"),
    ".mkv": _Format("matroska"),
    ".webm": _Format("webm", "libvpx-vp9", (("crf", "24"), ("b", "0"), ("cpu-used", "5"), ("row-mt", "1"))),
}
# The colour matrices that FFmpeg converts, by their numbers in a stream. Any other is left unstated.
_MATRICES = {1: "ITU709", 4: "FCC", 5: "ITU601", 6: "ITU601", 7: "SMPTE240M", 9: "BT2020"}
_UNSTATED, _LIMITED_RANGE = 2, 1


@contextmanager
def rewriting(source: Path, output: Path, threads: int | None = None) -> Iterator[Copy]:
    """A copy to add each picture to. It gets the sound and nothing else: no tags, subtitles or data."""
    if (chosen := FORMATS.get(output.suffix.lower())) is None:
        raise ValueError(f"{output}: end a video's name in one of {', '.join(FORMATS)}")
    with open_video(source, threads) as video, replacing(output) as partial:
        import av

        with (
            named_errors(str(output), "it cannot be written"),
            av.open(f"file:{partial}", "w", chosen.container) as container,
        ):
            copy = Copy(video, container, chosen, threads)
            yield copy
            copy.finish()


class Copy:
    def __init__(
        self, video: Video, container: av.container.OutputContainer, chosen: _Format, threads: int | None
    ) -> None:
        self._container, self._video = container, video
        stream = container.add_stream(chosen.codec, video.rate, dict(chosen.options))
        self._stream = cast("av.VideoStream", stream)
        self._encoder = self._stream.codec_context
        self._stream.time_base = self._encoder.time_base = video.time_base
        self._encoder.thread_type, self._encoder.thread_count = "AUTO", threads or 0
        # A sound that FFmpeg has no name for, such as an iPhone's second, spatial one, cannot be copied.
        known = [one for one in video.container.streams.audio if one.codec_context is not None]
        self._sounds = {one.index: self._copy_of(one) for one in known}
        self._early_sound: list[av.Packet[av.AudioStream]] | None = []
        self._durations: dict[int | None, int] = {}

    def pictures(self) -> Iterator[Picture]:
        """The source's pictures. Its sound is copied as they are drawn."""
        return self._video.pictures(self._add_sound)

    def left_out(self) -> list[str]:
        kept = {self._video.stream.index, *self._sounds}
        return sorted(
            {f"{one.type} streams" for one in self._video.container.streams if one.index not in kept}
        )

    def _add_sound(self, packet: av.Packet[av.AudioStream]) -> None:
        if self._early_sound is not None:  # The file's header needs the first picture's size.
            self._early_sound.append(packet)
        elif packet.stream_index in self._sounds and packet.dts is not None:
            packet.stream = self._sounds[packet.stream_index]
            self._mux([packet])

    def add(self, picture: Picture, pixels: NDArray[np.uint8]) -> None:
        """Write RGB pixels in a picture's place."""
        import av

        if self._early_sound is not None:
            self._start(picture)
            waiting, self._early_sound = self._early_sound, None
            for packet in waiting:
                self._add_sound(packet)
        encoder = self._encoder
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
            encoder.width,
            encoder.height,
            encoder.pix_fmt,
            dst_colorspace=_MATRICES.get(encoder.colorspace, "ITU601"),
            dst_color_range=_LIMITED_RANGE,
        )
        frame.pts, frame.time_base = picture.stamp, self._video.time_base
        self._durations[picture.stamp] = picture.decoded.duration
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)

    def _copy_of(self, sound: av.AudioStream) -> av.AudioStream:
        try:
            copy = self._container.add_stream_from_template(sound, opaque=True)
        except ValueError:
            kind, name = self._container.format.name, sound.codec_context.codec.canonical_name
            raise ValueError(
                f"{self._video.name}: {kind} cannot hold its {name} sound; end the output's name in .mkv"
            ) from None
        if sound.language:
            copy.metadata["language"] = sound.language
        return copy

    def _start(self, first: Picture) -> None:
        encoder, source = self._encoder, first.decoded
        encoder.width, encoder.height = first.size
        encoder.pix_fmt = "yuv444p" if encoder.width % 2 or encoder.height % 2 else "yuv420p"
        encoder.colorspace = source.colorspace if source.colorspace in _MATRICES else _UNSTATED
        encoder.color_primaries, encoder.color_trc = source.color_primaries, source.color_trc
        encoder.color_range = _LIMITED_RANGE

    def _encode(self, frame: av.VideoFrame | None) -> None:
        packets = self._stream.encode(frame)
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, 0)
        self._mux(packets)

    def _mux(self, packets: Sequence[av.Packet[Any]]) -> None:
        # Named here, as sound is written from within the reader, which would blame the input.
        with named_errors(self._video.name, "its copy cannot be written"):
            self._container.mux(packets)
