"""Time whole commands on a folder and on video, beside OpenCV and beside decoding alone.

    python benchmarks/jobs_speed.py PHOTO_FOLDER

The folder holds JPEG photos; the 1080p clip is made from them. Needs the `video` extra,
opencv-python-headless<5 and a POSIX system. Prints a Markdown table.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

OPENCV_SCRIPT = """
import sys, cv2, pathlib
folder, file, side = sys.argv[1:]
cascade = cv2.CascadeClassifier(file)
for path in sorted(pathlib.Path(folder).glob("*.jpg")):
    grey = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
    print(path, cascade.detectMultiScale(grey, 1.1, 3, minSize=(int(side), int(side))))
"""
_DECODE_PHOTOS = """
import os, sys, numpy, pathlib, PIL.Image, concurrent.futures
with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
    paths = sorted(pathlib.Path(sys.argv[1]).glob("*.jpg"))
    print(*pool.map(lambda path: numpy.asarray(PIL.Image.open(path)).shape, paths))
"""
_DECODE_VIDEO = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].codec_context.thread_type = "AUTO"
    print(sum(1 for _ in container.decode(video=0)))
"""
_FRAMES, _RATE, _BITS_PER_SECOND = 60, 30, 8_000_000
_TILES, _TILE_SIZE = 3, (720, 400)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*words: object, repeats: int = 1) -> Cost:
    """The best of some runs of Python with these arguments, from start to exit."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"this failed: {words}")
        unit = 2**20 if sys.platform == "darwin" else 2**10
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss / unit))
    return min(costs)


def make_clips(photos: list[Path], short: Path, long: Path) -> None:
    """A pan over a wall of photos, as H.264; and the same ten times over."""
    import av
    from speed_pass import inputs

    wall = inputs.wall(photos, _TILES, _TILE_SIZE)
    with av.open(short, "w") as container:
        stream = container.add_stream("libx264", _RATE, {"preset": "veryfast"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.bit_rate = 1920, 1080, _BITS_PER_SECOND
        for step in range(_FRAMES):
            # It also zooms, so that no frame is a mere shift of another.
            view = wall.resize((1920, 1080), box=(3 * step, step, 1920 + 3.8 * step, 1080 + 1.45 * step))
            container.mux(stream.encode(av.VideoFrame.from_image(view)))
        container.mux(stream.encode())
    with av.open(short) as source, av.open(long, "w") as container:
        copy = container.add_stream_from_template(source.streams.video[0])
        for repeat in range(10):
            source.seek(0)
            for packet in source.demux():
                if packet.pts is not None and packet.dts is not None:
                    shift = round(repeat * _FRAMES / _RATE / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    container.mux(packet)


def rows(folder: Path, work: Path, parts: list[str], model: str) -> Iterator[tuple[str, int, Cost]]:
    """What was run, on how many photos or frames, and its cost."""
    photos = sorted(folder.glob("*.jpg"))
    detect = ("-m", "boostcascade", "detect", "--model", model, "--json")
    short, long = work / "short.mp4", work / "long.mp4"
    if {"video", "growth"} & set(parts) and not long.exists():
        # In a process of its own: a child's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make_clips, photos, short, long).result()
    if "folder" in parts:
        yield "detect FOLDER", len(photos), measure(*detect, folder, repeats=2)
        yield "detect FOLDER --min-size 48", len(photos), measure(*detect, folder, "--min-size", 48)
        yield "Pillow decoding alone", len(photos), measure("-c", _DECODE_PHOTOS, folder, repeats=2)
    if "opencv" in parts:
        from boostcascade import cv

        cascade = cv.data.haarcascades + "haarcascade_frontalface_default.xml"
        yield "OpenCV imread and Haar", len(photos), measure("-c", OPENCV_SCRIPT, folder, cascade, 24)
    if "video" in parts:
        search = (*detect, long, "--min-size", 48)
        yield "detect CLIP --min-size 48", 10 * _FRAMES, measure(*search)
        yield "detect CLIP --min-size 48 --every 3", 10 * _FRAMES, measure(*search, "--every", 3)
        yield "PyAV decoding alone", 10 * _FRAMES, measure("-c", _DECODE_VIDEO, long)
    if "growth" in parts:
        yield "detect FOLDER ten times", 10 * len(photos), measure(*detect, *[folder] * 10)
        yield "detect a tenth of CLIP", _FRAMES, measure(*detect, short, "--min-size", 48)
    if "start" in parts:
        yield "detect PHOTO", 1, measure("-m", "boostcascade", "detect", photos[0], repeats=7)


def main() -> None:
    everything = ["folder", "opencv", "video", "growth", "start"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--model", default="face-fast")
    parser.add_argument("--clips", type=Path, help="a folder to keep the clips in between runs")
    arguments = parser.parse_args()
    print("| command | photos or frames | seconds | a second | peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as spare:
        work = arguments.clips or Path(spare)
        for name, count, (seconds, megabytes) in rows(
            arguments.photos, work, arguments.only, arguments.model
        ):
            print(
                f"| {name} | {count} | {seconds:.2f} | {count / seconds:.0f} | {megabytes:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
