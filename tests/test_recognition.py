"""`Recognizer`, its gallery and the gallery's file."""

import json
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import boostcascade as bc
import numpy as np
import pytest
from boostcascade.recognition import Gallery, GalleryError, gallery_file
from boostcascade.recognition.gallery import BASES_FILE
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

STORED = Path(__file__).with_name("data") / "version-1.gallery"


def pattern(person, photo=0):
    """A blotchy picture that stands for a face; a person's photos differ by noise."""
    blotches = gaussian_filter(np.random.default_rng(person).normal(size=(48, 48)), 1.5)
    noise = np.random.default_rng([person, photo, 1]).normal(size=(48, 48))
    return np.clip(128 + 200 * blotches + 4 * noise, 0, 255).astype(np.uint8)


@pytest.fixture
def three():
    return bc.Recognizer().fit([pattern(person) for person in range(3)], ["Ada", "007", 7])


@pytest.fixture(scope="module")
def orl(shared):
    """By person, then photo."""
    folders = [shared / "data" / "orl" / f"s{person}" for person in range(1, 41)]
    return np.array([[bc.load_image(folder / f"{at}.png") for at in range(1, 11)] for folder in folders])


def labelled(by_person):
    return np.concatenate(by_person), np.repeat(np.arange(len(by_person)), by_person.shape[1])


def bell(sigma, rows=48):
    z = (np.arange(48) - ((np.arange(rows)[:, None] + 0.5) * 48 / rows - 0.5)) / sigma
    weights = np.exp(-z * z / 2) * (np.abs(z) <= 3)
    return weights / weights.sum(axis=1, keepdims=True)


def plain_parts(face, bases):
    """The detail and shape parts at every place, in floating point, as the manual describes them."""
    light = np.log(face + 4.0)
    band = bell(0.5) @ light @ bell(0.5).T - bell(1) @ light @ bell(1).T
    band += 2 * (band - bell(1) @ band)
    band /= np.sqrt(bell(3) @ band**2 @ bell(3).T + 0.01**2)
    responses = sliding_window_view(np.pad(light, 2, "edge"), (5, 5)).reshape(48, 48, 25) @ bases["filters"]
    responses /= np.sqrt(np.mean(responses**2, axis=2, keepdims=True) + 0.03**2)
    split = np.maximum(np.dstack([responses, -responses]), 0)
    cells = np.sqrt(np.einsum("ay,bx,yxc->abc", bell(1.5, 16), bell(1.5, 16), split, optimize=True))
    cells -= cells.mean(axis=2, keepdims=True)
    windows = {
        "detail": sliding_window_view(band, (8, 8)).reshape(41, 41, 64),
        "shape": np.dstack([cells[:14, :14], cells[:14, 2:], cells[2:, :14], cells[2:, 2:]]),
    }
    parts = [values @ bases[name][:-1] + bases[name][-1] for name, values in windows.items()]
    return [part / np.linalg.norm(part, axis=2, keepdims=True) for part in parts]


def plain_distance(probe, enrolled, bases):
    distance = 0
    maps = zip(plain_parts(probe, bases), plain_parts(enrolled, bases), strict=True)
    for (moving, fixed), stride, cost, weight in zip(maps, (8, 2), (0.04, 0), (0.45, 0.55), strict=True):
        padded = np.pad(moving, ((2, 2), (2, 2), (0, 0)), "edge")
        cosines = [
            np.sum(padded[y:, x:][: len(fixed), : len(fixed)] * fixed, axis=2) - cost * np.hypot(y - 2, x - 2)
            for y, x in np.ndindex(5, 5)
        ]
        best = np.sort(np.max(cosines, axis=0)[::stride, ::stride], axis=None)
        distance += weight * (1 - best[len(best) // 2 :].mean())
    return distance


def test_distances_are_those_of_a_plain_implementation():
    with np.load(BASES_FILE) as arrays:
        bases = dict(arrays)
    faces = [pattern(person) for person in range(4)]
    recognizer = bc.Recognizer().fit(faces, range(4))
    for probe in (np.roll(pattern(1, 1), (1, -2), (0, 1)), pattern(2, 1)[:, ::-1], pattern(9)):
        plain = [min(plain_distance(probe, view, bases) for view in (face, face[:, ::-1])) for face in faces]
        found = recognizer.matches([probe])[0]
        assert [match.distance for match in found] == sorted(match.distance for match in found)
        assert dict(found) == pytest.approx(dict(enumerate(plain)), abs=0.003)


def test_names_keep_their_type(three):
    probes = [pattern(person, 1) for person in range(3)]
    assert three.predict(probes).tolist() == three.identify(probes) == ["Ada", "007", 7]
    assert three.classes_.tolist() == [7, "007", "Ada"]
    assert bc.Recognizer().fit(probes, np.array([5, 6, 7])).predict(probes).dtype.kind == "i"


def test_only_identify_answers_unknown(three):
    assert three.identify([pattern(9)]) == [None]
    assert three.identify([pattern(9)], false_accept_rate=1) == three.predict([pattern(9)]).tolist() != [None]
    assert three.set_params(false_accept_rate=1e-30).identify([pattern(0), pattern(9)]) == ["Ada", None]


def test_crops_of_any_size_and_kind(three, tmp_path):
    picture = Image.fromarray(pattern(0, 1))
    picture.resize((300, 200)).convert("RGB").save(tmp_path / "ada.jpg")
    crops = [
        tmp_path / "ada.jpg",
        picture.resize((30, 41)),
        np.array(picture.convert("RGBA")),
        pattern(0) / 255,
    ]
    assert three.predict(crops).tolist() == ["Ada"] * 4
    assert three.predict([]).tolist() == []
    assert three.identify([np.zeros((1, 1), np.uint8)]) == [None]


def test_enrolling_and_removing_equal_fitting_afresh():
    faces, probes = [pattern(person) for person in range(40)], [pattern(person, 1) for person in range(42)]
    changed = bc.Recognizer(threads=1).enrol(faces[:10], range(10)).enrol([pattern(41)], "leaver")
    changed.identify(probes[:1])
    changed.enrol(faces[10:], range(10, 40)).remove("leaver")
    fresh = bc.Recognizer(threads=2).fit(faces, range(40))
    assert changed.matches(probes) == fresh.matches(probes)
    assert changed.gallery_.threshold() == fresh.gallery_.threshold()
    assert changed.identify(probes) == [*range(40), None, None]


def test_a_photo_is_enrolled_once(three):
    assert three.gallery_.enrol([pattern(0), pattern(0, 1), pattern(0, 1)], "Ada") == 1
    assert three.gallery_.people == {"Ada": 2, "007": 1, 7: 1}


def test_it_works_with_scikit_learn(three):
    faces, people = labelled(np.array([[pattern(person, at) for at in range(2)] for person in range(3)]))
    assert cross_val_score(bc.Recognizer(), faces, people, cv=2).tolist() == [1, 1]
    assert pickle.loads(pickle.dumps(three)).matches(faces) == three.matches(faces)
    with pytest.raises(NotFittedError):
        clone(three).predict(faces)


@pytest.mark.parametrize(
    ("call", "error", "reason"),
    [
        (lambda it: it.enrol([pattern(4)], ["a", "b"]), ValueError, "1 images and 2 names"),
        (lambda it: it.enrol([pattern(4), pattern(5)], ["a", None]), TypeError, "string or a number"),
        (lambda it: it.enrol([pattern(4)], float("nan")), ValueError, "cannot be a name"),
        (lambda it: it.enrol([pattern(4)], "a" * 1001), ValueError, "1000 characters"),
        (lambda it: it.enrol([pattern(4), np.zeros((0, 4))], "a"), ValueError, "no pixels"),
        (lambda it: it.fit([], []), ValueError, "no images"),
        (lambda it: it.predict(pattern(0)), TypeError, "in a list"),
        (lambda it: it.predict(np.dstack([pattern(0)] * 3)), TypeError, "in a list"),
        (lambda it: it.remove("7"), ValueError, "nobody called '7'"),
        (lambda it: it.matches([pattern(0)], 0), ValueError, "top"),
        (lambda it: it.identify([pattern(0)], 5), ValueError, "false-accept rate"),
        (lambda it: Gallery().identify([pattern(0)]), ValueError, "nobody is enrolled"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(three, call, error, reason):
    with pytest.raises(error, match=reason):
        call(three)
    assert three.gallery_.people == {"Ada": 1, "007": 1, 7: 1}


def test_the_limit_on_faces(three, monkeypatch):
    monkeypatch.setattr(gallery_file, "MAX_FACES", 4)
    with pytest.raises(ValueError, match="at most 4 faces"):
        three.enrol([pattern(4), pattern(5)], "a")


def test_a_saved_gallery_answers_alike(three, tmp_path):
    three.enrol([pattern(3), pattern(4), pattern(0, 2)], ["Zo\u00eb\n", 2.5, "Ada"]).save(tmp_path / "a")
    probes = [pattern(person, 1) for person in range(6)]
    assert bc.Recognizer.load(tmp_path / "a").matches(probes) == three.matches(probes)


def test_a_file_of_version_1_opens():
    gallery = Gallery.load(STORED)
    assert gallery.people == {"Ada": 2, "007": 1, 7: 1}
    assert gallery.identify([pattern(person, 5) for person in range(3)]) == ["Ada", "007", 7]


def sealed(listing, pixels, version=1):
    text = listing if isinstance(listing, bytes) else json.dumps(listing).encode()
    return b"BCFACES\n" + struct.pack("<III", version, zlib.crc32(text + pixels), len(text)) + text + pixels


def test_the_file_is_as_the_manual_says(tmp_path):
    bc.Recognizer().fit([pattern(0)], ["a"]).save(tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == sealed([["a", 1]], pattern(0).tobytes())


BAD_FILES = {
    "empty": (b"", "not a boostcascade gallery"),
    "a pickle": (pickle.dumps({"a": 1}), "not a boostcascade gallery"),
    "cut in the header": (b"BCFACES\n\1", "damaged"),
    "cut": (sealed([["a", 1]], bytes(2304))[:-1], "damaged"),
    "a changed pixel": (sealed([["a", 1]], bytes(2304))[:-1] + b"\1", "checksum"),
    "newer": (sealed([], b"", version=2), "needs a newer boostcascade"),
    "too few faces": (sealed([["a", 10**30]], bytes(2304)), "damaged"),
    "a name twice": (sealed([["a", 1], ["a", 1]], bytes(4608)), "damaged"),
    "no name": (sealed([[None, 1]], bytes(2304)), "damaged"),
    "no list": (sealed(3, b""), "damaged"),
    "nested": (sealed(b"[" * 100_000, b""), "damaged"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_says_what_is_wrong(case, tmp_path):
    contents, reason = BAD_FILES[case]
    (tmp_path / "a").write_bytes(contents)
    with pytest.raises(GalleryError, match=reason):
        Gallery.load(tmp_path / "a")


def test_without_scikit_learn_a_gallery_works_and_the_rest_say_what_to_install():
    program = (
        "import sys; sys.modules['sklearn'] = None; import boostcascade.recognition as r, boostcascade; "
    )
    program += "print(r.Gallery()); boostcascade.Recognizer"
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "0 faces" in outcome.stdout and 'pip install "scikit-learn' in outcome.stderr


def test_orl_with_and_without_a_hidden_square(orl):
    recognizer = bc.Recognizer().fit(*labelled(orl[:, ::2]))
    probes, people = labelled(orl[:, 1::2])
    assert recognizer.score(probes, people) >= 0.975
    for probe, (top, left) in zip(
        probes, np.random.default_rng(0).integers((63, 43), size=(200, 2)), strict=True
    ):
        probe[top : top + 50, left : left + 50] = 0
    assert recognizer.score(probes, people) >= 0.95


def test_orl_with_strangers(orl):
    recognizer = bc.Recognizer(false_accept_rate=0.05).fit(*labelled(orl[:30, ::2]))
    probes, people = labelled(orl[:30, 1::2])
    assert np.mean(recognizer.identify(probes) == people) >= 0.85
    assert recognizer.identify(np.concatenate(orl[30:])).count(None) >= 95


def test_the_shortlist_seldom_changes_the_answer(orl):
    gallery, probes = bc.Recognizer().fit(*labelled(orl[:, ::2])).gallery_, np.concatenate(orl[:, 1::2])
    quick, full = (gallery.matches(probes, 1, exhaustive=exhaustive) for exhaustive in (False, True))
    assert sum(a[0].name != b[0].name for a, b in zip(quick, full, strict=True)) <= 2


def test_yale_b_under_harsh_light(shared):
    with np.load(shared / "data" / "yale_b.npz") as data:
        faces, people, frontal = (
            data["images"],
            data["person"],
            np.hypot(data["azimuth"], data["elevation"]) <= 12,
        )
    assert (
        bc.Recognizer().fit(faces[frontal], people[frontal]).score(faces[~frontal], people[~frontal]) >= 0.97
    )
