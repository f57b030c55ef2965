"""Nothing of a face, and nothing of where a photo was taken, may reach a redacted copy."""

import errno
import json
import os
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from PIL import Image, ImageSequence, PngImagePlugin
from portraits import FACE, features, head, is_covered, names_in, read_video, run, scene, write_video

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CORNER, SECRET = (100, 30), b"12 Elm Street"
PICTURE = Image.fromarray(scene(CORNER))


def secret_exif(orientation=1):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = orientation, SECRET.decode()
    exif.get_ifd(0x8825)[1] = "N"
    return exif


def test_the_default_fills_the_face_and_changes_little_else():
    pixels = scene(CORNER)
    covered = bc.Redactor().image(pixels)
    assert (features(covered, CORNER) == 96).all() and np.array_equal(pixels, scene(CORNER))
    assert (covered != pixels).any(axis=2).mean() < 0.4


@pytest.mark.parametrize("style", ["pixelate", "blur"])
def test_the_softer_styles_keep_no_detail(style):
    before, after = (
        features(one, CORNER).astype(int) for one in (PICTURE, bc.Redactor(style=style).image(PICTURE))
    )
    assert np.abs(np.diff(after, axis=0)).mean() < 0.35 * np.abs(np.diff(before, axis=0)).mean()
    assert not is_covered(bc.Redactor(style=style).image(PICTURE), CORNER)


@pytest.mark.parametrize(("degrees", "side"), [(0, 40), (35, 96), (-35, 96), (90, 96), (180, 96), (-130, 96)])
def test_small_and_rolled_faces_are_covered(degrees, side):
    picture = head().rotate(degrees, Image.Resampling.BICUBIC, center=FACE).resize((side, side))
    assert (
        bc.Redactor().image(picture)[side * 2 // 5 : side * 3 // 5, side * 2 // 5 : side * 3 // 5] == 96
    ).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "tif", "heic"])
def test_tags_are_dropped_and_the_copy_is_upright(suffix):
    if suffix == "heic":
        pytest.importorskip("pillow_heif", reason="needs the heic extra").register_heif_opener()
    text = PngImagePlugin.PngInfo()
    text.add_text("Place", SECRET.decode())
    exif = secret_exif(6) if suffix != "tif" else {0x0112: 6, 0x010E: SECRET.decode()}
    tags = {"tiffinfo": exif} if suffix == "tif" else {"exif": exif.tobytes(), "xmp": SECRET, "pnginfo": text}
    PICTURE.rotate(90, expand=True).save(
        f"a.{suffix}", **tags, **({"comment": SECRET} if suffix == "jpg" else {})
    )
    assert SECRET in Path(f"a.{suffix}").read_bytes()
    assert run("redact", f"a.{suffix}", "-o", f"b.{suffix}").exit_code == 0
    assert SECRET not in Path(f"b.{suffix}").read_bytes()
    with Image.open(f"b.{suffix}") as copy:
        assert copy.size == PICTURE.size and is_covered(copy, CORNER) and not copy.getexif().get_ifd(0x8825)


def test_thumbnails_further_images_and_a_motion_photos_video_are_left_out():
    PICTURE.save("thumbnail.jpg")
    thumbnail = Path("thumbnail.jpg").read_bytes()
    PICTURE.save("a.jpg", "MPO", save_all=True, append_images=[PICTURE])
    PICTURE.save("b.jpg", exif=secret_exif().tobytes() + thumbnail, xmp=b'GCamera:MotionPhoto="1"')
    with Path("b.jpg").open("ab") as file:
        file.write(b"\0\0\0\x18ftypmp42" + SECRET)
    for name, left_out in (("a.jpg", "further images"), ("b.jpg", "the motion photo's video")):
        assert bc.Redactor().file(name, "copy.jpg", overwrite=True).left_out == [left_out]
        contents = Path("copy.jpg").read_bytes()
        assert contents.count(b"\xff\xd8\xff") == 1 and contents.endswith(b"\xff\xd9")


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_every_frame_and_page_is_covered(suffix):
    corners = [(0, 10), (140, 60), (70, 0)]
    first, *rest = (Image.fromarray(scene(corner)) for corner in corners)
    first.save(f"a.{suffix}", save_all=True, append_images=rest, duration=[50, 120, 70], loop=0)
    assert bc.Redactor().file(f"a.{suffix}", f"b.{suffix}").frames == 3
    with Image.open(f"b.{suffix}") as copy:
        frames = [
            (frame.convert("RGB"), frame.info.get("duration")) for frame in ImageSequence.Iterator(copy)
        ]
    assert all(is_covered(frame, corner) for (frame, _), corner in zip(frames, corners, strict=True))
    assert suffix == "tif" or [time for _, time in frames] == [50, 120, 70]
    with pytest.raises(ValueError, match="cannot hold 3 frames"):
        bc.Redactor().file(f"a.{suffix}", "c.jpg")


def test_transparency_is_kept_but_not_under_a_cover():
    picture = PICTURE.copy()
    picture.putalpha(PICTURE.convert("L"))
    picture.save("a.png")
    bc.Redactor().file("a.png", "b.png")
    with Image.open("b.png") as copy:
        assert (features(copy, CORNER) == (96, 96, 96, 255)).all()
        assert copy.getpixel((0, 159)) == picture.getpixel((0, 159))


@pytest.mark.parametrize("target", ["a.jpg", "./a.jpg", ".", "hard.jpg"])
def test_an_input_is_never_replaced(target):
    PICTURE.save("a.jpg")
    before = Path("a.jpg").read_bytes()
    os.link("a.jpg", "hard.jpg")
    assert "is an input" in run("redact", "a.jpg", "-o", target, "--overwrite").stderr
    assert "is an input" in run("redact", "a.jpg", "-o", "b.jpg", "--sheet", "hard.jpg", "--overwrite").stderr
    with pytest.raises(FileExistsError, match="is an input"):
        bc.Redactor().file("a.jpg", "hard.jpg", overwrite=True)
    assert Path("a.jpg").read_bytes() == before


def test_a_full_disk_leaves_the_earlier_copy_and_no_partial_file(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    PICTURE.save("a.jpg")
    Path("b.jpg").write_text("earlier")
    assert "--overwrite" in run("redact", "a.jpg", "-o", "b.jpg").stderr
    monkeypatch.setattr(os, "fsync", fail)
    outcome = run("redact", "a.jpg", "-o", "b.jpg", "--overwrite")
    assert outcome.exit_code == 1 and "b.jpg: No space" in outcome.stderr
    assert names_in() == ["a.jpg", "b.jpg"] and Path("b.jpg").read_text() == "earlier"


def test_a_folder_is_mirrored_reported_on_and_put_on_a_sheet():
    Path("in/sub").mkdir(parents=True)
    PICTURE.save("in/sub/a.jpg")
    Image.fromarray(scene()).save("in/wall.png")
    Path("in/cut.jpg").write_bytes(Path("in/sub/a.jpg").read_bytes()[:2000])
    Path("in/a.dng").write_text("raw")
    outcome = run("redact", "in", "-o", "out", "--sheet", "sheet.png", "--json")
    assert outcome.exit_code == 1 and "cut.jpg" in outcome.stderr
    assert "written: 2; with nothing found: 1; failed: 1; other files, not copied: 1" in outcome.stderr
    assert sorted(Path("out").rglob("*.*")) == [Path("out/sub/a.jpg"), Path("out/wall.png")]
    wall, face = map(json.loads, outcome.stdout.splitlines())
    left, top, right, bottom = face["covers"][0]
    assert wall["objects"] == 0 and left < CORNER[0] + FACE[0] < right and top < CORNER[1] + FACE[1] < bottom
    assert np.median(features(bc.load_image("sheet.png")[6:, 332:], CORNER)) == 96
    assert "NOTHING FOUND" in run("redact", "in/wall.png", "-o", "wall.png").stdout


@pytest.mark.parametrize("words", ["--margin -1", "--margin nan", "--min-size 0", "--sheet sheet.pdf"])
def test_bad_options_are_refused_before_anything_is_written(words):
    PICTURE.save("a.jpg")
    assert run("redact", "a.jpg", "-o", "b.jpg", *words.split()).exit_code == 1
    assert names_in() == ["a.jpg"]


def sound_of(path):
    import av

    with av.open(path) as container:
        return [
            (round(packet.pts * packet.time_base, 2), bytes(packet))
            for packet in container.demux(audio=0)
            if packet.size
        ]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_keeps_its_sound_timing_and_colours_and_loses_its_tags(suffix):
    def tag(container, stream):
        container.metadata["location"] = container.metadata["title"] = SECRET.decode()
        stream.metadata["title"] = SECRET.decode()
        stream.set_display_rotation(90)
        stream.codec_context.colorspace = 1

    corners = [(20 + 5 * step, 30) for step in range(16)]
    times = [33 * step + 20 * (step // 3) for step in range(16)]
    # The face cannot be found at the start, in the middle or at the end.
    pictures = [scene(at) if step in (4, 5, 6, 10, 11, 12) else scene() for step, at in enumerate(corners)]
    source = write_video(
        f"a.{suffix}", [np.rot90(one, -1) for one in pictures], times, sound=True, prepare=tag
    )
    assert SECRET in Path(source).read_bytes()
    outcome = run("redact", source, "-o", f"b.{suffix}", "--sheet", "sheet.jpg")
    assert outcome.exit_code == 0 and "16 of 16 frames" in outcome.stdout
    (old_times, old), (new_times, new) = read_video(source), read_video(f"b.{suffix}")
    assert new_times == old_times and sound_of(f"b.{suffix}") == sound_of(source)
    assert all(map(is_covered, new, corners))
    np.testing.assert_allclose(new[0][-1, -1], old[0][0, 0], atol=4)
    assert SECRET not in Path(f"b.{suffix}").read_bytes() and Path("sheet.jpg").exists()


def test_a_video_that_fails_or_is_interrupted_leaves_no_file():
    def interrupt(*_):
        raise KeyboardInterrupt

    source = write_video(
        "a.mkv", [scene((step, 9)) for step in range(8)], [500 * n for n in range(8)], sound=True
    )
    Path("cut.mkv").write_bytes(Path(source).read_bytes()[: Path(source).stat().st_size // 2])
    assert "truncated" in run("redact", "cut.mkv", "-o", "b.mkv").stderr
    assert "cannot hold its aac sound" in run("redact", source, "-o", "b.webm").stderr
    with pytest.raises(KeyboardInterrupt):
        bc.Redactor().file(source, "b.mp4", on_frame=interrupt)
    assert names_in() == ["a.mkv", "cut.mkv"]


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "copy"),
    [
        ("a.avi", "mjpeg", "yuvj444p", "a.avi.mkv"),
        ("a.webm", "libvpx-vp9", "yuv420p", "a.webm"),
        ("a.mov", "png", "rgb24", "a.mov"),
    ],
)
def test_other_kinds_of_video_get_a_copy_of_the_same_size(name, codec, pixel_format, copy):
    write_video(name, [scene(CORNER, size=(241, 161))] * 3, codec=codec, pixel_format=pixel_format)
    assert run("redact", ".", "-o", "out").exit_code == 0
    _, pictures = read_video(f"out/{copy}")
    assert [(one.shape, is_covered(one, CORNER)) for one in pictures] == [((161, 241, 3), True)] * 3
    np.testing.assert_allclose(pictures[0][-9, 9], scene()[0, 0], atol=5)
