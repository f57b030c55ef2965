"""Fuzz the parsers that are written in Python: `python_parsers.py TARGET CORPUS [libFuzzer's options]`.

A parser may refuse a file with its own error. Any other exception, and any warning, is a finding.
"""

from __future__ import annotations

import json
import re
import struct
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from PIL import Image

with atheris.instrument_imports(include=["boostcascade"]):
    from boostcascade._native import FACE_SIDE
    from boostcascade.datasets import Dataset, DatasetError, read_backgrounds, read_dataset
    from boostcascade.datasets.heads_csv import read_depth_dataset
    from boostcascade.recognition import Gallery, GalleryError

ANNOTATIONS = {
    "boxes.csv": "image,x,y,w,h,label,ignore,photo,eye1_x,eye1_y,eye2_x,eye2_y,nose_x,nose_y,mouth1_x,"
    "mouth1_y,mouth2_x,mouth2_y\na.png,1,2,20,21,cat,0,p,5,6,15,6,10,11,6,16,14,16\nb.png,,,,\n",
    "table.tsv": 'title\nfilename;width;height;xmin;ymin;xmax;ymax\n"A.PNG";40;30;1,5;2;1.020;20\n',
    "heads.csv": "image,u,v,depth_mm,focal_px,radius_px,person,ignore\nd.npy,20,15,1500,90,6,p,0\nd.npy\n",
    "coco.json": json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 30}],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [
                {"image_id": 1, "category_id": 1, "bbox": [1, 2, 20, 21], "iscrowd": 0},
                {"image_id": 1, "category_id": 1, "segmentation": [[1, 2, 20, 2, 20, 25]]},
            ],
        }
    ),
    "a.xml": "<annotation><filename>a.png</filename><size><width>40</width><height>30</height></size>"
    "<object><name>cat</name><difficult>0</difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>20</xmax>"
    "<ymax>21</ymax></bndbox></object></annotation>",
    "dlib.xml": "<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='a.png' width='40' "
    "height='30'><box top='1' left='2' width='20' height='21' ignore='0'><label>cat</label></box></image>"
    "</images></dataset>",
    "info.dat": "a.png 2 1 2 20 21 5 5 10 10\n# none\nC:\\photos\\b.png 0\n",
    "bg.txt": "a.png\n'b.png'\n",
    "a.txt": "0 0.5 0.5 0.4 0.4\n0 0.1 0.1 0.8 0.1 0.8 0.9\n0 0.5 0.5 0.2 0.2 0.5 0.5 2\n",
    "data.yaml": "path: .\ntrain: [yolo]\nval: yolo/list.txt\nnames: &names\n  0: cat\n",
}
"""A seed for each format. An input's first byte picks one of these names for the rest."""

# A data.yaml may name any folder, and the fuzzer must stay in its own.
_LEAVES_FOLDER = re.compile(rb"(?<!\w)/|\\|\.\.")
_PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)

Target = tuple[Callable[[bytes], None], list[bytes]]
"""What to do with an input, and the inputs to start from."""


def annotations_target(folder: Path) -> Target:
    plain, yolo = folder / "plain", folder / "settings" / "yolo"
    for parent in (plain, yolo):
        parent.mkdir(parents=True)
        for name in ("a.png", "b.png"):
            Image.fromarray(_PIXELS).save(parent / name)
    np.save(plain / "d.npy", _PIXELS.astype(np.uint16) + 1400)
    (yolo / "a.txt").write_text(ANNOTATIONS["a.txt"])
    (yolo / "list.txt").write_text("a.png\n")
    names = list(ANNOTATIONS)

    def run(data: bytes) -> None:
        name = names[data[0] % len(names)] if data else names[0]
        if name == "data.yaml" and _LEAVES_FOLDER.search(data):
            return
        path = (yolo.parent if name == "data.yaml" else plain) / name
        path.write_bytes(data[1:])
        read = {"heads.csv": read_depth_dataset, "bg.txt": read_backgrounds}.get(name, read_dataset)
        with suppress(DatasetError):
            _use(read(path.parent if name.startswith("a.") else path))
        path.unlink()

    return run, [bytes([index]) + text.encode() for index, text in enumerate(ANNOTATIONS.values())]


def vec_target(folder: Path) -> Target:
    path = folder / "samples.vec"

    def run(data: bytes) -> None:
        path.write_bytes(data)
        for window in (None, (3, 2)):
            with suppress(DatasetError):
                dataset = read_dataset(path, window=window)
                _use(dataset)
                assert dataset[-1].load().shape == dataset[-1].size[::-1]

    return run, [struct.pack("<iihh", 2, area, 0, 0) + 2 * (b"\0" + b"\7\0" * area) for area in (6, 16)]


def gallery_target(folder: Path) -> Target:
    """The first byte counts the faces and the second spoils the header; the rest is the list of people."""
    path = folder / "people.gallery"

    def run(data: bytes) -> None:
        count, spoiled = data[:2].ljust(2, b"\0")
        body = data[2:] + np.resize(_PIXELS, count % 4 * FACE_SIDE**2).tobytes()
        content = bytearray(b"BCFACES\n" + struct.pack("<III", 1, zlib.crc32(body), len(data[2:])) + body)
        if spoiled >= 216:
            content[spoiled % 20] ^= count
        path.write_bytes(content[: spoiled - 192] if 192 <= spoiled < 216 else content)
        try:
            gallery = Gallery.load(path, threads=1)
        except GalleryError:
            return
        if gallery.people:
            assert gallery.identify([_PIXELS])[0] in (None, *gallery.people)
        gallery.save(path)
        assert Gallery.load(path, threads=1).people == gallery.people

    return run, [b'\3\0[["Zo\\u00eb", 2], [7, 1]]', b"\1\0[[1.5e3, 1]]", b"\0\0[]"]


def _use(dataset: Dataset) -> None:
    dataset.summary()
    for photo in dataset:
        assert np.isfinite(photo.boxes).all() and np.isfinite(photo.ignore).all()
        assert (photo.boxes[:, 2:] > 0).all()
        assert photo.landmarks is None or np.isfinite(photo.landmarks).all()


TARGETS = {"annotations": annotations_target, "vec": vec_target, "gallery": gallery_target}


def main() -> None:
    program, target, corpus, *options = sys.argv
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        run, seeds = TARGETS[target](Path(folder))
        Path(corpus).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            Path(corpus, f"seed-{index}").write_bytes(seed)
        atheris.Setup([program, corpus, *options], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
