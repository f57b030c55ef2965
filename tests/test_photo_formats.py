"""Photos as people save them, and JPEGs decoded at reduced size."""

import json
import sys

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.demo import PHOTO
from boostcascade.images import load_reduced
from PIL import Image
from portraits import centres, is_at, run, scene
from test_images import UPRIGHT, exif_with

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CORNER = (100, 30)
PICTURE = Image.fromarray(scene(CORNER))
GREY = np.array(PICTURE.convert("L"))
SAVED = {
    "CAPITALS.JPG": (PICTURE, {}),
    "progressive.jpeg": (PICTURE, {"progressive": True}),
    "rotated.jpg": (PICTURE.rotate(90, expand=True), {"exif": exif_with(6)}),
    "cmyk.jpg": (PICTURE.convert("CMYK"), {}),
    "cmyk.tif": (PICTURE.convert("CMYK"), {}),
    "palette.png": (PICTURE.quantize(), {}),
    "palette.gif": (PICTURE, {}),
    "alpha.png": (PICTURE.convert("RGBA"), {}),
    "deep.png": (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
    "float.tif": (Image.fromarray(GREY / np.float32(255)), {}),
    "float-to-255.tif": (PICTURE.convert("F"), {}),
    "float-to-65535.tif": (Image.fromarray(GREY * np.float32(257)), {}),
    "lossy.webp": (PICTURE, {}),
    "rotated.avif": (PICTURE.rotate(90, expand=True), {"exif": exif_with(6)}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_kind_of_file_gives_the_face(name):
    picture, settings = SAVED[name]
    picture.save(name, **settings)
    found = bc.Detector.load().detect(name)
    assert is_at(found, CORNER) and found.image_size == PICTURE.size
    assert json.loads(run("detect", ".", "--json").stdout)["detections"][0]["x"] == pytest.approx(
        found.xywh[0, 0]
    )


def test_heic_is_read_through_its_extra(monkeypatch):
    pytest.importorskip("pillow_heif", reason="needs the heic extra").register_heif_opener()
    PICTURE.rotate(90, expand=True).save("phone.HEIC", exif=exif_with(6).tobytes())
    PICTURE.save("z.jpg")
    assert is_at(bc.Detector.load().detect("phone.HEIC"), CORNER)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    outcome = run("detect", ".")
    assert outcome.exit_code == 1 and "z.jpg" in outcome.stdout
    assert "phone.HEIC" in outcome.stderr and 'pip install "pillow-heif' in outcome.stderr


@pytest.mark.parametrize("factor", [2, 4, 8])
@pytest.mark.parametrize("orientation", UPRIGHT)
def test_reduced_pixels_lie_where_the_full_ones_do(orientation, factor):
    stored = np.zeros((57, 81), np.uint8)
    stored[16:24, 32:48] = 255
    Image.fromarray(stored).save("a.jpg", quality=100, exif=exif_with(orientation))
    reduced, full = load_reduced("a.jpg", factor, grey=True), bc.load_image("a.jpg")
    assert (reduced.factor, reduced.size) == (factor, full.shape[::-1])
    small, large = (np.argwhere(pixels > 128).min(axis=0)[::-1] for pixels in (reduced.pixels, full))
    np.testing.assert_array_equal(small * factor + reduced.origin, large)


@pytest.mark.parametrize("region", [None, (500, 100, 800, 800)])
def test_a_large_min_size_decodes_less_and_finds_the_same_face(monkeypatch, region):
    with Image.open(PHOTO) as photo:
        photo.resize((2043, 2045)).rotate(180).save("large.jpg", exif=exif_with(3))
    detector, factors = bc.Detector.load(), []

    def spy(path, factor, *, grey):
        factors.append(factor)
        return load_reduced(path, factor, grey=grey)

    monkeypatch.setattr("boostcascade.detector.load_reduced", spy)
    options = {"min_size": 256, "max_size": 700, "region": region}
    found, full = (detector.detect(image, **options) for image in ("large.jpg", bc.load_image("large.jpg")))
    assert factors[0] >= 4 and found.image_size == (2043, 2045)
    np.testing.assert_allclose(centres(found)[0], centres(full)[0], atol=20)
    np.testing.assert_allclose(found.xywh[0, 2:], full.xywh[0, 2:], rtol=0.1)
    if full.landmarks is not None:
        np.testing.assert_allclose(found.landmarks[0], full.landmarks[0], atol=20)
    np.testing.assert_array_equal(next(detector.detect_many(["large.jpg"], **options)).xywh, found.xywh)
    words = ["--min-size", 256, "--max-size", 700, *(["--region", "500,100,800,800"] if region else [])]
    printed = json.loads(run("detect", "large.jpg", "--json", "--draw", "b.jpg", *words).stdout)
    assert (np.float32(printed["detections"][0]["x"]), printed["width"]) == (found.xywh[0, 0], 2043)


def test_a_jpeg_smaller_than_the_reduction_is_read_whole():
    Image.new("RGB", (3, 50)).save("thin.jpg")
    assert bc.Detector.load().detect("thin.jpg", min_size=1000).image_size == (3, 50)
