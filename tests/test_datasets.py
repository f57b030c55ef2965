"""The checks, EXIF rule, arrays and fingerprint, which every format shares."""

import json
import pickle
import shutil

import numpy as np
import pytest
from boostcascade.datasets import Dataset, DatasetError, Photo, files, read_backgrounds, read_dataset, reading
from PIL import Image

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 100), dtype=np.uint8)


def folder_with(root, rows, images=("a.png",), header="image,x,y,w,h"):
    for name in images:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PIXELS).save(root / name)
    (root / "boxes.csv").write_text("\n".join([header, *rows]))
    return root


def test_unusable_boxes_are_repaired_counted_and_located(tmp_path):
    drawn = [
        [10, 10, 20, 20],
        [-5, 10, 20, 20],
        [95, 10, 20, 20],
        [200, 0, 9, 9],
        [5, 5, 0, 9],
        [10, 10, 20, 20],
    ]
    rows = [f"a.png,{','.join(map(str, box))}" for box in drawn]
    dataset = read_dataset(
        folder_with(tmp_path, [*rows, "a.png,nan,1,2,3", "gone.png,1,1,9,9", "gone.png,2,2,9,9"])
    )
    (photo,) = dataset
    assert photo.boxes.tolist() == [[10, 10, 20, 20], [0, 10, 15, 20]]
    assert photo.ignore.tolist() == [[95, 10, 5, 20]]
    assert photo.as_drawn()[0].tolist() == drawn
    assert (dataset.clipped_boxes, dataset.skipped_boxes, dataset.skipped_photos) == (1, 5, 1)
    causes = [
        "sticks out",
        "mostly outside",
        "lies outside",
        "less than a pixel",
        "twice",
        "'nan'",
        "not found",
    ]
    for line, cause, problem in zip(range(3, 10), causes, sorted(dataset.problems), strict=True):
        assert f"boxes.csv:{line}: " in problem
        assert cause in problem
    assert "7 problems (1 box clipped, 5 boxes skipped, 1 photo skipped)" in dataset.summary()


def test_doubtful_photos_never_become_backgrounds(tmp_path):
    rows = ["a.png,1,1,9,9", "cut.png,1,1,9,9", "typo.png,1,l,9,9"]
    folder_with(tmp_path, rows, ["a.png", "cut.png", "typo.png", "unlisted.png"])
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:2000])
    dataset = read_dataset(tmp_path)
    assert [photo.source.name for photo in dataset] == ["a.png"]
    for cause in ("truncated", "typo.png has no readable box", "unlisted.png: is not in the annotations"):
        assert cause in dataset.summary()


def test_a_namesake_is_not_taken_for_a_missing_image(tmp_path):
    rows = ["one/a.png,1,1,9,9", "three/b.png,1,1,9,9", "a.png,1,1,9,9", "/home/me/two/a.png,2,2,9,9"]
    dataset = read_dataset(folder_with(tmp_path, rows, ["one/a.png", "two/a.png", "two/b.png"]))
    assert [(photo.source.parent.name, photo.boxes[0, 0]) for photo in dataset] == [("one", 1), ("two", 2)]
    assert "'three/b.png' was not found" in dataset.problems[0]
    assert "'a.png' could be" in dataset.problems[1]


def test_groups(tmp_path):
    photo_ids = {
        "a.png": "7",
        "b.png": "7",
        "c.png": "12",
        "d.rf.1.png": " ",
        "d.rf.2.png": " ",
        "e/c.png": " ",
    }
    rows = [f"{name},{i},1,9,9,{value}" for name, ids in photo_ids.items() for i, value in enumerate(ids)]
    dataset = read_dataset(folder_with(tmp_path, rows, photo_ids, "image,x,y,w,h,photo"))
    assert [photo.group for photo in dataset] == ["7", "7", "c", "c#2", "d", "d"]


def save_marked(path, orientation):
    """Store a 100x60 image that is white in the box 10, 5, 30, 20."""
    pixels = np.zeros((60, 100), np.uint8)
    pixels[5:25, 10:40] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif)


def white_box(photo):
    rows, columns = np.nonzero(photo.load())
    return [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


def coco_of(root, *entries):
    images = [
        {"id": i, "file_name": name, "width": w, "height": h} for i, (name, (w, h), _) in enumerate(entries)
    ]
    boxes = [{"image_id": i, "bbox": box} for i, (_, _, box) in enumerate(entries)]
    (root / "coco.json").write_text(json.dumps({"images": images, "annotations": boxes}))
    return read_dataset(root / "coco.json")


def test_boxes_drawn_before_rotation_are_turned(tmp_path):
    for orientation in range(1, 9):
        save_marked(tmp_path / f"{orientation}.png", orientation)
    dataset = coco_of(tmp_path, *[(f"{n}.png", (100, 60), [10, 5, 30, 20]) for n in range(1, 9)])
    assert (len(dataset), dataset.problems) == (8, [])
    for photo in dataset:
        assert photo.boxes.tolist() == [white_box(photo)]
        assert photo.size == photo.load().shape[::-1]


def test_boxes_drawn_after_rotation_stay(tmp_path):
    save_marked(tmp_path / "a.png", 6)
    dataset = coco_of(tmp_path, ("a.png", (60, 100), [35, 10, 20, 30]))
    assert (dataset[0].boxes.tolist(), dataset.problems) == ([white_box(dataset[0])], [])


def test_a_guess_about_rotation_is_reported(tmp_path):
    save_marked(tmp_path / "a.png", 6)
    dataset = read_dataset(folder_with(tmp_path, ["a.png,35,10,20,30"], images=()))
    assert dataset[0].boxes.tolist() == [white_box(dataset[0])]
    assert "taken as drawn on the upright photo" in dataset.problems[0]


def test_images_resized_after_annotation(tmp_path):
    for name in ("a.png", "b.png"):
        save_marked(tmp_path / name, 1)
    dataset = coco_of(tmp_path, ("a.png", (200, 120), [20, 10, 60, 40]), ("b.png", (60, 100), [1, 1, 9, 9]))
    (photo,) = dataset
    assert photo.boxes.tolist() == [white_box(photo)]
    assert "scaled" in dataset.problems[0]
    assert "b.png is 100x60, but was annotated as 60x100; photo skipped" in dataset.problems[1]


def test_the_fingerprint_follows_content_and_not_place(tmp_path):
    folder = folder_with(tmp_path / "first", ["a.bmp,1,1,9,9", "b.bmp,,,,"], ["a.bmp", "b.bmp"])
    dataset = read_dataset(folder)
    original = dataset.fingerprint()
    assert dataset[::-1].fingerprint() != original
    moved = shutil.copytree(folder, tmp_path / "second", copy_function=shutil.copyfile)
    assert read_dataset(moved).fingerprint() == original
    Image.fromarray(255 - PIXELS).save(moved / "b.bmp")
    assert read_dataset(moved).fingerprint() != original
    assert read_dataset(folder_with(folder, ["a.bmp,1,1,9,8", "b.bmp,,,,"], ())).fingerprint() != original


def test_a_photo_is_small_and_pickles_without_its_pixels(tmp_path):
    pickled = pickle.dumps(read_dataset(folder_with(tmp_path, ["a.png,1,1,9,9"]))[0])
    assert len(pickled) < 1000
    assert np.array_equal(pickle.loads(pickled).load(), PIXELS)


@pytest.mark.parametrize(
    "crops",
    [
        np.stack([PIXELS, PIXELS]),
        np.stack([np.dstack([PIXELS] * 4)] * 2),
        [PIXELS, PIXELS / 255],
        (PIXELS, Image.fromarray(PIXELS)),
    ],
)
def test_crops_in_memory(crops):
    dataset = read_dataset(crops)
    assert [(photo.is_crop, photo.boxes.tolist()) for photo in dataset] == [(True, [[0, 0, 100, 60]])] * 2
    assert all(photo.load().shape in ((60, 100), (60, 100, 3)) for photo in dataset)
    assert [(photo.is_crop, len(photo.boxes) + len(photo.ignore)) for photo in read_backgrounds(crops)] == [
        (False, 0)
    ] * 2


def test_sources_are_joined_in_order(tmp_path):
    folder = folder_with(tmp_path, ["a.png,1,1,9,9"])
    pairs = [(PIXELS, [[2, 2, 9, 9]]), (PIXELS, np.array([[-3, 3, 9, 9]])), (PIXELS, [])]
    made = Dataset.from_arrays([PIXELS], [[4, 4, 9, 9]], ignore=[[[50, 5, 9, 9]]])
    dataset = read_dataset([str(folder), pairs, made, Photo.from_array(PIXELS, [5, 5, 9, 9], group="mine")])
    assert [photo.boxes[:, 1].tolist() for photo in dataset] == [[1], [2], [3], [], [4], [5]]
    assert (dataset.clipped_boxes, dataset[4].ignore.tolist(), dataset[5].group) == (
        1,
        [[50, 5, 9, 9]],
        "mine",
    )
    assert len(read_dataset(pairs[0])) == 1
    assert len(read_dataset(pairs[:2])) == len(read_dataset([folder, folder])) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "not NoneType"),
        ([], "no images"),
        ("", "empty"),
        ("no such folder", "no such file or folder"),
        (np.zeros(7), "neither an image nor a stack"),
        ([PIXELS, PIXELS.astype(float)], "image 1: float pixels"),
        ([(PIXELS, [[1, 2, 3]])], "image 0: boxes must be rows"),
        ([(PIXELS, [[1, 2, 3, np.nan]])], "NaN"),
        ([PIXELS[:0]], "no pixels"),
    ],
)
def test_bad_data_names_the_cause(data, cause):
    with pytest.raises(DatasetError, match=cause):
        read_dataset(data)


@pytest.mark.parametrize(("module", "limit"), [(files, "MAX_FILES"), (reading, "MAX_PHOTOS")])
def test_limits_are_enforced(tmp_path, monkeypatch, module, limit):
    folder_with(tmp_path, ["a.png,1,1,9,9", "b.png,,,,"], ["a.png", "b.png"])
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(DatasetError, match="over the limit of 1"):
        read_dataset(tmp_path)
