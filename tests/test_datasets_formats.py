"""The same scene, written in each format, must read as the same photos."""

import json
import struct

import numpy as np
import pytest
from boostcascade.datasets import DatasetError, read_backgrounds, read_dataset
from PIL import Image

WIDTH, HEIGHT = 200, 100
SCENE = {"a.png": [[10, 20, 30, 40], [100, 50, 50, 25]], "b c.PNG": [[0, 0, 200, 100]], "empty.png": []}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_images(folder, names=SCENE):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.new("L", (WIDTH, HEIGHT), len(name)).save(folder / name)


def boxes_by_name(dataset):
    return {photo.source.name: photo.boxes.round(3).tolist() for photo in dataset}


def coco_text(scene=SCENE, folder=""):
    images = [
        {"id": i, "file_name": folder + name, "width": WIDTH, "height": HEIGHT}
        for i, name in enumerate(scene)
    ]
    boxes = [
        {"image_id": i, "category_id": 3, "bbox": box} for i, name in enumerate(scene) for box in scene[name]
    ]
    categories = [{"id": 0, "name": "unused parent"}, {"id": 3, "name": "cat"}]
    return json.dumps({"images": images, "annotations": boxes, "categories": categories}, indent=1)


def voc_object(box, name="cat", extra=""):
    x, y, w, h = box
    corners = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
    return f"<object><name>{name}</name>{extra}<bndbox>{corners}</bndbox></object>\n"


def voc_text(name, objects):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>{name}</filename>{size}\n{''.join(objects)}</annotation>\n"


def yolo_text(boxes):
    return "".join(
        f"0 {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n" for x, y, w, h in boxes
    )


def as_csv(root):
    write_images(root / "img")
    rows = [f"img/{name},{','.join(map(str, box))}\n" for name in SCENE for box in SCENE[name] or [[""] * 4]]
    return write(root / "boxes.csv", "image,x,y,w,h\n" + "".join(reversed(rows[2:])) + "".join(rows[:2]))


def as_corner_table(root):
    write_images(root)
    rows = [f"{name},200,100,cat,{x},{y},{x + w},{y + h}\n" for name in SCENE for x, y, w, h in SCENE[name]]
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    return write(root / "_annotations.csv", header + "".join(rows) + "empty.png\n")


def as_coco(root):
    write_images(root / "images")
    return write(root / "result.json", coco_text())


def as_coco_2017(root):
    write_images(root / "train2017")
    write_images(root / "val2017", ["a.png"])
    write(root / "annotations/instances_val2017.json", coco_text({"a.png": [[1, 1, 9, 9]]}))
    write(root / "annotations/person_keypoints_train2017.json", coco_text({"a.png": [[2, 2, 9, 9]]}))
    return write(root / "annotations/instances_train2017.json", coco_text())


def as_roboflow_coco(root):
    write_images(root / "train")
    write_images(root / "valid", ["a.png"])
    write(root / "README.roboflow.txt", "Exported\n")
    write(root / "valid/_annotations.coco.json", coco_text({"a.png": [[1, 1, 9, 9]]}))
    return write(root / "train/_annotations.coco.json", coco_text())


def as_voc(root, images="JPEGImages", annotations="Annotations"):
    write_images(root / images)
    for name, boxes in SCENE.items():
        write(root / annotations / f"{name[:-4]}.xml", voc_text(name, map(voc_object, boxes)))
    return root / annotations


def as_voc_side_by_side(root):
    return as_voc(root, "", "")


def as_dlib(root):
    write_images(root / "img")
    text = "<?xml version='1.0' encoding='ISO-8859-1'?>\n<dataset>\n<images>\n"
    for name, boxes in SCENE.items():
        inner = "".join(f"<box top='{y}' left='{x}' width='{w}' height='{h}'/>\n" for x, y, w, h in boxes)
        text += f"<image file='img/{name}'>\n{inner}</image>\n"
    return write(root / "mydataset.xml", text + "</images>\n</dataset>\n")


def as_yolo(root, images="images/train", labels="labels/train"):
    write_images(root / images)
    for name, boxes in SCENE.items():
        write(root / labels / f"{name[:-4]}.txt", yolo_text(boxes))
    return root / images


def as_yolo_with_yaml(root):
    as_yolo(root, "train/images", "train/labels")
    write_images(root / "valid/images", ["v.png"])
    write(root / "valid/labels/v.txt", yolo_text([[1, 1, 9, 9]]))
    return write(root / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames: ['cat']\n")


def as_yolo_side_by_side(root):
    write(root / "classes.txt", "cat\n")
    write(root / "train.txt", "".join(f"data/obj/{name}\n" for name in SCENE))
    return as_yolo(root, "", "")


def as_opencv(root):
    write_images(root / "img")
    lines = [
        f"img/{name} {len(boxes)}  {' '.join(map(str, np.ravel(boxes)))}\n" for name, boxes in SCENE.items()
    ]
    write(root / "bg.txt", "# no objects\n\nimg/empty.png\n")
    write(root / "info.dat", "".join(lines[:2]))
    return root


LAYOUTS = [
    as_csv,
    as_corner_table,
    as_coco,
    as_coco_2017,
    as_roboflow_coco,
    as_voc,
    as_voc_side_by_side,
    as_dlib,
    as_yolo,
    as_yolo_with_yaml,
    as_yolo_side_by_side,
    as_opencv,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_photos(tmp_path, layout, monkeypatch):
    as_csv(tmp_path / "reference")
    reference = read_dataset(tmp_path / "reference")
    inner = layout(tmp_path / "data")
    monkeypatch.chdir(tmp_path / "data")
    for given in (tmp_path / "data", inner, ".", inner.relative_to(tmp_path / "data")):
        dataset = read_dataset(given)
        assert list(boxes_by_name(dataset).items()) == list(SCENE.items())
        assert dataset.problems == []
        assert dataset.fingerprint() == reference.fingerprint()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_saved_on_windows_read_the_same(tmp_path, layout):
    layout(tmp_path)
    for path in list(tmp_path.rglob("*.*")):
        if path.suffix.lower() != ".png":
            text = path.read_text().replace("img/", "C:\\My Data\\IMG\\").replace("\n", "\r\n\r\n")
            write(path, "\ufeff\r\n" + text)
            path.rename(path.with_suffix(path.suffix.upper()))
    dataset = read_dataset(tmp_path)
    assert (boxes_by_name(dataset), dataset.problems) == (SCENE, [])


@pytest.mark.parametrize("layout", [as_coco_2017, as_roboflow_coco, as_yolo_with_yaml])
def test_evaluation_takes_the_held_out_subset(tmp_path, layout):
    layout(tmp_path)
    dataset = read_dataset(tmp_path, purpose="evaluate")
    assert list(boxes_by_name(dataset).values()) == [[[1, 1, 9, 9]]]
    assert "val subset only" in dataset.summary()


def test_training_never_falls_back_on_a_test_subset(tmp_path):
    as_csv(tmp_path / "test")
    with pytest.raises(DatasetError, match="only annotations are for testing"):
        read_dataset(tmp_path)
    assert len(read_dataset(tmp_path / "test")) == 3


def test_image_folders_find_the_annotations_next_door(tmp_path):
    as_coco_2017(tmp_path / "coco")
    as_voc(tmp_path / "voc")
    for folder in ("coco/train2017", "voc/JPEGImages"):
        assert boxes_by_name(read_dataset(tmp_path / folder)) == SCENE


@pytest.mark.parametrize(
    "text",
    [
        "image;x;y;w;h\na.png;10,5;20;30,125;40\n",
        "sep=;\nMy boxes\n\nImage ; X ; Y ; Width ; Height;\n a.png ; 10.5 ; 20 ; 30.125 ; 40;\n;;;;\n",
        'h,w,y,x,image\n40,"30,125",20,"10,5","A.PNG"\n',
        "image\tx\ty\tw\th\r.\\a.png\t10.5\t20\t30.125\t40\r",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    write_images(tmp_path, ["a.png"])
    dataset = read_dataset(write(tmp_path / "boxes.csv", text))
    assert (dataset[0].boxes.tolist(), dataset.problems) == ([[10.5, 20, 30.125, 40]], [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("boxes.csv", b"image;x;y;w;h\na.png;1,250;2;3;4\n", r"boxes.csv:2: x is '1,250'.*1250"),
        ("boxes.csv", b"image,x,y,w,h\na.png,10,5,20,30,40\n", r"boxes.csv:2: 6 values under 5 columns"),
        ("boxes.csv", b"a.png,1,2,3,4\n", r"boxes.csv:1: expected a header"),
        ("boxes.csv", b"image,x,x,y,w,h\n", r"more than one column"),
        ("boxes.csv", b"image,x,y,w,h\n\xe9.png,1,2,3,4\n", r"boxes.csv:2: .*UTF-8"),
        ("boxes.csv", "image,x,y,w,h\n".encode("utf-16"), r"UTF-8"),
        ("boxes.csv", b"image,x,y,w,h\nz.png,1,2,3,4\n", r"no usable photo:\n.*boxes.csv:2: .*'z.png'"),
        ("coco.json", b'{"images": [\n{"id": 1', r"coco.json:2: not valid JSON"),
        ("coco.json", b'{"images": [1], "annotations": []}', r"list of objects"),
        ("set.xml", b"<dataset>\n<images>\n</dataset>", r"set.xml:3: not valid XML"),
        ("a.xml", b'<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', r"entity definitions"),
        ("a.json", b'{"shapes": []}', r"a.json: looks like annotations"),
        ("set.xml", b"", r"set.xml: looks like annotations"),
        ("train.txt", b"a.png 10,20,30,40,5\n", r"train.txt:1: the count '10'"),
        ("info.dat", b"", r"info.dat: looks like annotations"),
        ("a.txt", b"0 100 50 30 40\n", r"a.txt:1: 100 is not a fraction"),
        ("crops.vec", b"not a vec file at all", r"not an OpenCV .vec"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, name, content, message):
    write_images(tmp_path, ["a.png"])
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DatasetError, match=message):
        read_dataset(tmp_path)


KEPT, MARKED = [10, 20, 30, 40], [100, 50, 50, 25]
MARKED_FILES = {
    "boxes.csv": "image,x,y,w,h,ignore\na.png,10,20,30,40,\na.png,100,50,50,25,TRUE\n",
    "a.xml": voc_text(
        "stale name.jpg",
        [
            voc_object(KEPT, extra="<part><bndbox><xmin>1</xmin></bndbox></part><difficult>0</difficult>"),
            voc_object(MARKED, extra="<difficult>1</difficult>"),
        ],
    ),
    "set.xml": "<dataset><images><image file='a.png'><box left='10' top='20' width='30' height='40'/>"
    "<box left='100' top='50' width='50' height='25' ignore='1'/></image></images></dataset>",
    "coco.json": json.dumps(
        {
            "images": [{"id": "7", "file_name": "a.png"}],
            "annotations": [
                {"image_id": 7, "segmentation": [[10, 20, 40, 30, 20, 60]], "iscrowd": 0},
                {"image_id": 7, "bbox": MARKED, "iscrowd": 1},
            ],
        }
    ),
}


@pytest.mark.parametrize("name", MARKED_FILES)
def test_crowd_difficult_and_ignore_marks(tmp_path, name):
    write_images(tmp_path, ["a.png"])
    write(tmp_path / name, MARKED_FILES[name])
    (photo,) = read_dataset(tmp_path)
    assert (photo.boxes.tolist(), photo.ignore.tolist()) == ([KEPT], [MARKED])


@pytest.mark.parametrize(
    ("name", "text"), [("classes.txt", "no\nred fox\n"), ("data.yaml", "names:\n  0: no\n  1: red fox\n")]
)
def test_a_class_is_picked_by_name_or_id(tmp_path, name, text):
    write_images(tmp_path / "images", ["a.png"])
    write(tmp_path / "labels/a.txt", yolo_text([KEPT]) + "1 0.5 0.5 0.75 0.5 0.6 0.75\n")
    write(tmp_path / name, text)
    with pytest.raises(DatasetError, match=r"--label: no \(id 0, 1 box\), red fox \(id 1, 1 box\)"):
        read_dataset(tmp_path)
    with pytest.raises(DatasetError, match=r"no class 'dog'.*red fox"):
        read_dataset(tmp_path, label="dog")
    for label, expected in (("no", KEPT), ("Red Fox", MARKED), (1, MARKED), ("1", MARKED)):
        for folder in (tmp_path, tmp_path / "images"):
            (photo,) = read_dataset(folder, label=label)
            assert (photo.boxes.tolist(), len(photo.ignore)) == ([expected], 0)
    assert read_backgrounds(tmp_path)[0].ignore.tolist() == [KEPT, MARKED]


def test_spellings_of_a_typed_class_are_one_class(tmp_path):
    write_images(tmp_path, ["a.png"])
    rows = [f"a.png,{x},1,9,9,{name}\n" for x, name in enumerate(["cat", "Cat.", "dog", "cat"])]
    dataset = read_dataset(
        write(tmp_path / "boxes.csv", "image,x,y,w,h,class\n" + "".join(rows)), label="cat"
    )
    assert dataset[0].boxes[:, 0].tolist() == [0, 1, 3]
    assert "boxes.csv:3: the class 'Cat.' taken as 'cat'" in dataset.summary()
    assert "1 box of other classes as background" in dataset.summary()


def test_annotations_that_go_unread_are_reported(tmp_path):
    as_coco(tmp_path)
    as_csv(tmp_path / "more")
    assert "result.json: annotations in a second format" in read_dataset(tmp_path).summary()


def test_crops_beside_a_background_list(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    write(tmp_path / "negatives.txt", "b.png\n")
    assert [photo.is_crop for photo in read_dataset(tmp_path)] == [True, False]
    assert boxes_by_name(read_backgrounds(tmp_path)) == {"b.png": []}


def test_yolo_keypoints_and_images_without_a_label_file(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    write(tmp_path / "a.txt", yolo_text([KEPT]).strip() + " 0.1 0.3 2 0.9 0.9 1\n")
    write_images(tmp_path / "to label", ["c.png"])
    dataset = read_dataset(tmp_path)
    assert boxes_by_name(dataset) == {"a.png": [KEPT], "b.png": []}
    assert "b.png: has no label file" in dataset.problems[0]
    assert "c.png: is in a folder without label files; left out" in dataset.problems[1]


def test_one_damaged_voc_file_costs_one_photo(tmp_path):
    as_voc_side_by_side(tmp_path)
    write(tmp_path / "a.xml", "")
    dataset = read_dataset(tmp_path)
    assert list(boxes_by_name(dataset)) == ["b c.PNG", "empty.png"]
    assert "a.xml:1: not valid XML" in dataset.problems[0]


def test_info_lines_with_a_wrong_count(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    dataset = read_dataset(write(tmp_path / "info.dat", '"a.png" 2 10 20 30 40\nb.png 1 10 20 30\n'))
    assert boxes_by_name(dataset) == {"a.png": [KEPT]}
    assert "info.dat:1: the count '2' is followed by 4 numbers" in dataset.problems[0]
    assert "info.dat:2: the count '1' is followed by 3 numbers" in dataset.problems[1]


def write_vec(path, crops, promised):
    samples = b"".join(b"\0" + crop.astype("<i2").tobytes() for crop in crops)
    path.write_bytes(struct.pack("<iihh", promised, crops[0].size, 0, 0) + samples)
    return path


def test_a_short_vec_is_read_as_far_as_it_goes(tmp_path):
    crops = np.random.default_rng(0).integers(0, 256, (3, 8, 8))
    path = write_vec(tmp_path / "a.vec", crops, promised=1000)
    path.write_bytes(path.read_bytes()[:-5])
    dataset = read_dataset(path)
    assert np.array_equal([photo.load() for photo in dataset], crops[:2])
    assert all(photo.is_crop for photo in dataset)
    assert "promises 1,000 samples, but the file has 2 and a part" in dataset.problems[0]


def test_an_oblong_vec_needs_its_window(tmp_path):
    crops = np.random.default_rng(0).integers(0, 256, (2, 20, 50))
    write_vec(tmp_path / "a.vec", crops, promised=2)
    write_images(tmp_path / "neg", ["n.png"])
    write(tmp_path / "bg.txt", "neg/n.png\n")
    for window in (None, (24, 24)):
        with pytest.raises(DatasetError, match=r"--window WxH.*50x20"):
            read_dataset(tmp_path, window=window)
    first, _, background = read_dataset(tmp_path, window=(50, 20))
    assert np.array_equal(first.load(), crops[0])
    assert (background.is_crop, len(background.boxes)) == (False, 0)
    assert boxes_by_name(read_backgrounds(tmp_path)) == {"n.png": []}


def test_a_folder_of_crops(tmp_path):
    write_images(tmp_path / "pos", ["a.png", "b.JPG"])
    write_images(tmp_path / "Negatives", ["c.png"])
    for litter in ("pos/._a.png", "pos/Thumbs.db", "README.txt"):
        write(tmp_path / litter, "litter")
    dataset = read_dataset(tmp_path)
    assert [photo.is_crop for photo in dataset] == [True, True, False]
    assert boxes_by_name(dataset) == {"a.png": [[0, 0, 200, 100]], "b.JPG": [[0, 0, 200, 100]], "c.png": []}
    assert dataset.problems == []
    assert boxes_by_name(read_backgrounds(tmp_path)) == {"c.png": []}
    as_asked = read_backgrounds(tmp_path / "pos")
    assert [(photo.is_crop, len(photo.boxes) + len(photo.ignore)) for photo in as_asked] == [(False, 0)] * 2


def test_a_real_opencv_folder(shared):
    cells = shared / "data/cells"
    stated = sum(int(line.split()[1]) for line in (cells / "info.dat").read_text().splitlines())
    dataset = read_dataset(cells)
    assert sum(len(photo.boxes) for photo in dataset) == stated
    assert sum(not len(photo.boxes) for photo in dataset) == len(read_backgrounds(cells / "bg.txt")) == 8
    assert len(read_dataset(cells / "precomputed/malariatrain.vec")) == stated
