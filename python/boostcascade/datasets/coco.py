"""COCO JSON."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, Box, DatasetError, stated_size
from boostcascade.datasets.files import ImageFinder, project_root
from boostcascade.datasets.text import parse_flag, parse_number, read_text


def read_coco(path: Path, finder: ImageFinder, into: Annotations) -> None:
    """COCO files are often one long line, so a problem is placed by its index, as in `annotations[7]`."""
    text = read_text(path)
    try:
        # Ctrl-C is heard only in Python code, such as this hook, and a large file takes many seconds.
        document = json.loads(text, object_hook=lambda record: record)
    except json.JSONDecodeError as error:
        raise DatasetError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except ValueError:
        raise DatasetError(f"{path}: a number in the JSON has too many digits") from None
    except RecursionError:
        raise DatasetError(f"{path}: the JSON is nested too deeply") from None
    if not isinstance(document, dict) or "images" not in document or "annotations" not in document:
        raise DatasetError(f'{path}: not COCO JSON, which has the lists "images" and "annotations"')
    names = {
        _key(category.get("id")): str(category.get("name") or _key(category.get("id"))).strip()
        for category in _records(path, document, "categories")
    }
    into.label_ids.update(names)
    images = _read_images(path, _records(path, document, "images"), finder, into)
    for index, record in enumerate(_records(path, document, "annotations")):
        where = f"{path}:annotations[{index}]"
        image_id = _key(record.get("image_id"))
        if image_id not in images:
            into.skip_box(None, where, f"no image has the id {image_id!r}")
        elif (image := images[image_id]) is not None:
            try:
                image.boxes.append(_box(record, where, names))
            except ValueError as error:
                into.skip_box(image, where, error)


def _records(path: Path, document: dict[str, Any], name: str) -> list[dict[str, Any]]:
    records = document.get(name) or []
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise DatasetError(f'{path}: "{name}" must be a list of objects')
    return records


def _key(value: object) -> str:
    """An id, which exporters write as 7, 7.0 or "7"."""
    return "" if value is None else str(value).strip().removesuffix(".0")


def _read_images(
    path: Path, records: list[dict[str, Any]], finder: ImageFinder, into: Annotations
) -> dict[str, AnnotatedImage | None]:
    root, subset = project_root(path.parent), path.stem.rpartition("_")[2]
    folders = (path.parent, root / subset, root / "images" / subset, root / "images", root / "data", root)
    bases = [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
    images: dict[str, AnnotatedImage | None] = {}
    for index, record in enumerate(records):
        where = f"{path}:images[{index}]"
        image_id, name = _key(record.get("id")), str(record.get("file_name") or "")
        image = finder.entry(into, name, where, *bases)
        if images.setdefault(image_id, image) is not image:
            raise DatasetError(f"{where}: two images have the id {image_id!r}, so their boxes are mixed")
        if image is not None:
            image.stated_size = stated_size(record.get("width"), record.get("height"))
    return images


def _box(record: dict[str, Any], where: str, names: dict[str, str]) -> Box:
    bbox, outlines = record.get("bbox"), record.get("segmentation")
    if isinstance(bbox, list) and len(bbox) == 4:
        x, y, w, h = (parse_number(value, "bbox") for value in bbox)
    elif not bbox and isinstance(outlines, list) and outlines and all(map(_is_polygon, outlines)):
        values = [parse_number(value, "segmentation") for outline in outlines for value in outline]
        x, y = min(values[0::2]), min(values[1::2])
        w, h = max(values[0::2]) - x, max(values[1::2]) - y
    else:
        raise ValueError("bbox must be [x, y, width, height]")
    category = _key(record.get("category_id"))
    ignored = any(parse_flag(record.get(mark), mark) for mark in ("iscrowd", "ignore", "difficult"))
    return Box((x, y, w, h), where, names.get(category, category), ignored)


def _is_polygon(outline: object) -> bool:
    return isinstance(outline, list) and len(outline) >= 6 and len(outline) % 2 == 0
