"""Tell an annotation file's format from its first bytes."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from boostcascade.datasets.annotations import Annotations
from boostcascade.datasets.boxes_csv import is_box_table, read_boxes_csv
from boostcascade.datasets.coco import read_coco
from boostcascade.datasets.dlib import read_dlib
from boostcascade.datasets.files import ImageFinder
from boostcascade.datasets.opencv_lists import read_opencv_list, split_entry
from boostcascade.datasets.voc import read_voc


class Format(NamedTuple):
    name: str
    read: Callable[[Path, ImageFinder, Annotations], None]


CSV = Format("boxes.csv", read_boxes_csv)
COCO = Format("COCO", read_coco)
DLIB = Format("dlib", read_dlib)
VOC = Format("Pascal VOC", read_voc)
INFO = Format("OpenCV info.dat", read_opencv_list)
IMAGE_LIST = Format("OpenCV bg.txt", read_opencv_list)

ANNOTATION_SUFFIXES = frozenset({".csv", ".tsv", ".json", ".xml", ".dat", ".txt", ".info", ".lst", ".idx"})

_HEAD_BYTES = 65536
_FIRST_LINES = 20


def format_of(path: Path) -> Format | None:
    """The format that the file is meant to be in, even if its reader will find it damaged."""
    with path.open("rb") as file:
        # Only ASCII marks are looked for; the reader is the one to refuse a wrong encoding.
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")
    suffix = path.suffix.lower()
    if suffix == ".json":
        is_coco = re.search(r'"(images|annotations|categories|licenses)"\s*:\s*\[', head)
        return COCO if is_coco and not re.search(r'"caption"\s*:', head) else None
    if suffix == ".xml":
        root = re.search(r"<(?:\w+:)?(\w+)", re.sub(r"<!--.*?(-->|$)", "", head, flags=re.DOTALL))
        return {"annotation": VOC, "dataset": DLIB}.get(root[1].lower()) if root else None
    if path.name.lower() == "boxes.csv" or is_box_table(head):
        return CSV
    if suffix in (".csv", ".tsv"):
        return None
    lines = [line for line in map(str.strip, head.split("\n")) if line and not line.startswith("#")]
    entries = [entry for line in lines[:_FIRST_LINES] if (entry := split_entry(line))]
    if 2 * len(entries) < len(lines[:_FIRST_LINES]) or not entries:
        return None
    if all(not values for _, values in entries):
        return IMAGE_LIST
    return INFO if any(values and values[0].isdigit() for _, values in entries) else None
