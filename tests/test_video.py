"""Detection in video files and cameras."""

import csv
import io
import itertools
import json
import sys
from fractions import Fraction
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.video import Camera
from PIL import Image
from portraits import is_at, names_in, read_video, run, scene, write_video

pytest.importorskip("av", reason="needs the video extra")
pytestmark = pytest.mark.usefixtures("in_empty_folder")
WALK = [(10 + 4 * step, 30) for step in range(20)]


def frames_of(source, **options):
    return list(bc.Detector.load().detect_video(source, **options))


def test_a_face_keeps_its_id_through_a_gap_at_a_variable_frame_rate():
    times = list(itertools.accumulate([0, *[20, 70, 33] * 6, 50]))
    pictures = [scene() if 9 <= step < 12 else scene(corner) for step, corner in enumerate(WALK)]
    # FFmpeg must not take "a:" for a protocol. To Windows it is a drive.
    name = "a.mp4" if sys.platform == "win32" else "a:b.mp4"
    frames = frames_of(write_video(name, pictures, times), min_size=32)
    assert [(frame.index, round(1000 * frame.time)) for frame in frames] == list(enumerate(times))
    assert all(is_at(frame.found, corner) for frame, corner in zip(frames, WALK, strict=True))
    assert {frame.found.ids[0] for frame in frames} == {1}
    assert [frame.index for frame in frames if frame.found.bridged[0]] == [9, 10, 11]
    untracked = frames_of(name, track=False, every=2)
    assert [frame.index for frame in untracked if not frame.found] == [10]
    assert len(untracked) == 10 and untracked[0].found.ids is None


def test_the_threads_do_not_change_the_result():
    write_video("a.mkv", [scene(corner) for corner in WALK])
    one, four = ([frame.found.xywh.tolist() for frame in frames_of("a.mkv", threads=n)] for n in (1, 4))
    assert one == four and all(one)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_phones_clip_is_turned_upright(degrees, mirrored):
    shown = scene(WALK[0])
    stored = np.rot90(np.fliplr(shown) if mirrored else shown, -degrees // 90)
    write_video(
        "a.mp4", [stored] * 2, prepare=lambda _, stream: stream.set_display_rotation(degrees, mirrored)
    )
    frame = frames_of("a.mp4")[1]
    assert np.abs(frame.image.astype(int) - shown).mean() < 4 and is_at(frame.found, WALK[0])


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [("a.mkv", "ffv1", "yuv420p10le"), ("a.mov", "png", "rgb24"), ("a.h264", "libx264", "yuv444p")],
)
def test_other_pixel_formats_odd_sizes_and_bare_streams(name, codec, pixel_format):
    pictures = [scene(corner, size=(203, 151)) for corner in WALK[:3]]
    frames = frames_of(write_video(name, pictures, codec=codec, pixel_format=pixel_format))
    assert all(is_at(frame.found, corner) for frame, corner in zip(frames, WALK[:3], strict=True))
    assert frames[0].time < frames[1].time < frames[2].time


def test_wide_pixels_are_made_square():
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    squeezed = np.array(Image.fromarray(scene(WALK[9])).resize((120, 160)))
    (frame,) = frames_of(write_video("a.mp4", [squeezed], prepare=widen))
    assert frame.image.shape == (160, 240, 3) and is_at(frame.found, WALK[9])


def test_a_region_limits_the_search():
    (frame,) = frames_of(write_video("a.mp4", [scene((5, 5), (130, 40))]), region=(120, 0, 120, 160))
    assert is_at(frame.found, (130, 40)) and (frame.found.xyxy[:, 2] > 120).all()


def test_an_endless_input_device_is_watched_frame_by_frame():
    Image.fromarray(scene(WALK[0])).save("view.png")
    frames = bc.Detector.load().detect_video(Camera("movie=view.png,loop=-1:1", format="lavfi"))
    assert all(is_at(frame.found, WALK[0]) for frame in itertools.islice(frames, 5))
    frames.close()


def test_ctrl_c_ends_a_camera_and_keeps_its_results(monkeypatch):
    monkeypatch.setattr(Camera, "address", lambda _: ("color=size=64x48", "lavfi", {}))

    def interrupt(_, time):
        if time > 0.1:
            raise KeyboardInterrupt

    monkeypatch.setattr("boostcascade.cli.progress.Progress.frame_done", interrupt)
    assert run("detect", "--camera", 0, "-o", "seen.json").exit_code == 0
    assert [image["frame"] for image in json.loads(Path("seen.json").read_text())["images"]] == [0, 1, 2, 3]


def test_the_command_gives_frames_ids_crops_and_a_drawn_video():
    write_video("a.mp4", [scene(corner) for corner in WALK], sound=True)
    Image.fromarray(scene(WALK[0])).save("b.jpg")
    outcome = run("detect", "a.mp4", "b.jpg", "--csv", "--crop", "crops", "--draw", "drawn", "--min-size", 32)
    rows = [row for row in csv.DictReader(io.StringIO(outcome.stdout)) if row["id"] == "1"]
    assert [(row["frame"], float(row["time"])) for row in rows] == [
        (str(n), n * 40 / 1000) for n in range(20)
    ]
    assert {"a.mp4_1.jpg", "b_1.jpg"} <= set(names_in("crops"))
    times, pictures = read_video("drawn/a.mp4")
    assert times == read_video("a.mp4")[0]
    assert all((picture[:, :, 1].astype(int) - picture[:, :, 0] > 120).any() for picture in pictures)
    last = json.loads(run("detect", "a.mp4", "--json", "--every", 3).stdout.splitlines()[-1])
    assert (last["frame"], last["width"], last["detections"][0]["bridged"]) == (19, 240, True)
    assert run("detect", "a.mp4").stdout.split()[7:10] == ["frame", "time", "id"]


def test_bad_videos_are_named_and_do_not_stop_the_rest():
    whole = Path(write_video("a.mkv", [scene(corner) for corner in WALK], [500 * n for n in range(20)]))
    Path("cut.mkv").write_bytes(whole.read_bytes()[:-1000])
    Path("words.mp4").write_text("hello")
    outcome = run("detect", "cut.mkv", "words.mp4", "gone.mp4", "a.mkv", "--json")
    assert outcome.exit_code == 1 and outcome.stdout.count('"a.mkv"') == 20
    assert [line.split(": ")[1] for line in outcome.stderr.splitlines()] == [
        "cut.mkv",
        "words.mp4",
        "gone.mp4",
    ]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert 'pip install "av' in run("detect", "a.mp4").stderr
