import struct
import zlib

import numpy as np
import pytest
from boostcascade.images import as_array, load_image, read_header
from PIL import Image

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), dtype=np.uint8)
GREY = RGB[:, :, 0].copy()

# What a viewer does to the stored pixels, from the EXIF standard's table.
UPRIGHT = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.T,
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).T,
    8: np.rot90,
}


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_exif_rotation_is_applied_once(tmp_path, orientation, suffix):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(GREY).convert("RGB").save(path, exif=exif_with(orientation), lossless=True)
    expected = UPRIGHT[orientation](GREY)
    assert np.array_equal(load_image(path)[:, :, 1], expected)
    with Image.open(path) as image:
        assert np.array_equal(as_array(image)[:, :, 1], expected)
    header = read_header(path)
    assert (header.stored_size, header.size) == ((10, 6), expected.shape[::-1])


def test_the_header_sees_exif_that_follows_a_pngs_pixels(tmp_path):
    path = tmp_path / "photo.png"
    Image.fromarray(GREY).save(path)
    content = path.read_bytes()
    path.write_bytes(content[:-12] + png_chunk(b"eXIf", exif_with(6).tobytes()[6:]) + content[-12:])
    assert read_header(path).size == load_image(path).shape[::-1] == (6, 10)


def test_a_path_its_pil_image_and_its_array_give_the_same_pixels(tmp_path):
    path = tmp_path / "photo.jpg"
    Image.fromarray(RGB).save(path)
    with Image.open(path) as image:
        expected = np.asarray(image)
        for given in (path, str(path), image, expected):
            assert np.array_equal(as_array(given), expected)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_files_are_scaled(tmp_path, suffix):
    path = tmp_path / f"deep.{suffix}"
    Image.fromarray(np.array([[0, 200, 257 * 100, 65535]], np.uint16)).save(path)
    assert load_image(path).tolist() == [[0, 1, 100, 255]]


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "expected"),
    [
        ("1", 1, "png", 255),
        ("LA", (70, 0), "png", 70),
        ("F", 0.2, "tif", 51),
        ("RGBA", (1, 2, 3, 0), "png", [1, 2, 3]),
        ("CMYK", (255, 0, 0, 0), "tif", [0, 255, 255]),
        ("P", (9, 8, 7), "png", [9, 8, 7]),
    ],
)
def test_every_mode_becomes_grey_or_rgb(tmp_path, mode, colour, suffix, expected):
    path = tmp_path / f"image.{suffix}"
    Image.new(mode, (3, 2), colour).save(path)
    assert load_image(path).tolist() == [[expected] * 3] * 2


@pytest.mark.parametrize("read", [load_image, read_header])
def test_bad_files_are_named(tmp_path, read):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        read(tmp_path / "absent.png")
    (tmp_path / "words.jpg").write_text("hello")
    with pytest.raises(OSError, match=r"words\.jpg: not an image"):
        read(tmp_path / "words.jpg")
    for name in ("cut.jpg", "cut.png"):
        Image.fromarray(np.tile(RGB, (20, 20, 1))).save(tmp_path / name)
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
        with pytest.raises(OSError, match=f"{name}: .*truncated"):
            read(tmp_path / name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16385, 60000])
def test_too_many_pixels_are_refused_before_decoding(tmp_path, side):
    (tmp_path / "vast.pgm").write_bytes(f"P5 {side} {side} 255\n".encode())
    with pytest.raises(ValueError, match=r"vast\.pgm: .*limit"):
        load_image(tmp_path / "vast.pgm")


def test_ready_arrays_are_not_copied():
    for pixels in (GREY, RGB, np.zeros((2, 2, 4), np.uint8), np.frombuffer(b"ab", np.uint8).reshape(1, 2)):
        assert as_array(pixels) is pixels


@pytest.mark.parametrize(
    "view", [RGB[::2, ::-1], RGB[:, :, ::-1], RGB[1:, 1:], GREY.T, GREY[:0], GREY[:1, :1]]
)
def test_any_layout_becomes_contiguous(view):
    result = as_array(view)
    assert result.flags.c_contiguous
    assert np.array_equal(result, view)


@pytest.mark.parametrize(
    "given",
    [
        GREY / 255,
        (GREY / 255).astype(np.float32),
        GREY.astype(np.int64),
        GREY.astype(np.uint16) * 257,
        (GREY.astype(np.uint16) * 257).astype(">u2"),
        GREY[:, :, None],
    ],
)
def test_other_number_types_give_the_same_pixels(given):
    result = as_array(given)
    assert result.dtype == np.uint8
    assert np.array_equal(result, GREY)


def test_a_resamplers_overshoot_is_clipped():
    assert as_array(np.array([[-0.05, 1.1]])).tolist() == [[0, 255]]


@pytest.mark.parametrize(
    ("given", "error", "cause"),
    [
        (None, TypeError, "None"),
        (b"bytes", TypeError, "not bytes"),
        (GREY.astype(complex), TypeError, "complex"),
        (np.zeros(5, np.uint8), ValueError, r"\(5,\)"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, "channels last"),
        (GREY.astype(float), ValueError, "from 0 to 1"),
        (np.full((2, 2), np.nan), ValueError, "NaN"),
        (np.full((2, 2), 256), ValueError, "0 to 255"),
        (np.full((2, 2), -1), ValueError, "0 to 255"),
    ],
)
def test_bad_arrays_name_the_cause(given, error, cause):
    with pytest.raises(error, match=cause):
        as_array(given)
