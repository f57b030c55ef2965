"""Photos and videos made from the demo's portrait, whose face is at a known place."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from boostcascade.cli import main
from boostcascade.demo import PHOTO
from click.testing import CliRunner
from PIL import Image

# The middle of the face in `head()`, and the half-width of the part with the eyes, the nose and the mouth.
FACE, FEATURES = (48, 50), 12


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


@cache
def head():
    with Image.open(PHOTO) as photo:
        return photo.crop((129, 20, 321, 212)).reduce(2)


def scene(*corners, size=(240, 160)):
    """RGB pixels of a plain wall, with a head at each top-left corner."""
    picture = Image.new("RGB", size, (170, 190, 210))
    for corner in corners:
        picture.paste(head(), corner)
    return np.array(picture)


def features(pixels, corner):
    x, y = corner[0] + FACE[0], corner[1] + FACE[1]
    return np.asarray(pixels)[y - FEATURES : y + FEATURES, x - FEATURES : x + FEATURES]


def is_covered(pixels, corner):
    """Whether the face is one flat grey, but for what lossy formats do to it."""
    return np.abs(features(pixels, corner)[..., :3].astype(int) - 96).max() < 16


def centres(found):
    return found.xywh[:, :2] + found.xywh[:, 2:] / 2


def is_at(found, corner):
    """Whether the best box is on the face."""
    return len(found) > 0 and np.abs(centres(found)[0] - corner - FACE).max() < 12


def write_video(
    path, frames, times=None, *, codec="libx264", pixel_format="yuv420p", sound=False, prepare=None
):
    """`times` are in milliseconds. `prepare` may change the container and the stream before they start."""
    av = pytest.importorskip("av", reason="needs the video extra")
    times = times or [40 * index for index in range(len(frames))]
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(
            codec, 25, {"crf": "14", "preset": "veryfast"} if codec == "libx264" else {}
        )
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = pixel_format, Fraction(1, 1000)
        voice = container.add_stream("aac", 16000, layout="mono") if sound else None
        if prepare:
            prepare(container, stream)
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if voice:
            tone = np.sin(np.arange(16 * times[-1], dtype=np.float32) / 5)[None]
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 16000, 0
            container.mux(voice.encode(frame) + voice.encode())
    return path


def read_video(path):
    """The frames' times in milliseconds, and their stored RGB pixels."""
    import av

    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    return [round(1000 * frame.time) for frame in frames], [
        frame.to_ndarray(format="rgb24") for frame in frames
    ]
