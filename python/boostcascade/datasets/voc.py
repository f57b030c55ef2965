"""Pascal VOC XML: a file per image."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from boostcascade.datasets.annotations import Annotations, Box, DatasetError, stated_size
from boostcascade.datasets.files import ImageFinder, ImageNotFoundError, project_root
from boostcascade.datasets.text import parse_flag, parse_number
from boostcascade.datasets.xml_tree import Element, read_xml


def read_voc(path: Path, finder: ImageFinder, into: Annotations) -> None:
    try:
        root = read_xml(path)
    except DatasetError as error:  # One damaged file costs one photo.
        where, _, why = str(error).partition(": ")
        into.skip_photo(where, why)
        return
    where = f"{path}:{root.line}"
    try:
        image = into.image(_find_image(path, root, finder), where)
    except ImageNotFoundError as error:
        into.skip_photo(where, error)
        return
    image.stated_size = stated_size(root.text("size", "width"), root.text("size", "height"))
    for element in root.all("object"):
        where = f"{path}:{element.line}"
        try:
            image.boxes.append(_box(element, where))
        except ValueError as error:
            into.skip_box(image, where, error)


def _find_image(path: Path, root: Element, finder: ImageFinder) -> Path:
    """Files get renamed in pairs while <filename> goes stale, so the XML file's own name comes first."""
    written = root.text("filename").replace("\\", "/").rpartition("/")[2]
    project = project_root(path.parent)
    bases = (
        (path.parent,) if project == path.parent else (project / "JPEGImages", project / "images", project)
    )
    for name in (path.stem + Path(written).suffix, path.stem):
        with suppress(ImageNotFoundError):
            return finder.find(name, *bases)
    return finder.find(written or path.stem, *bases)


def _box(element: Element, where: str) -> Box:
    # The 2007 challenge counted pixels from 1, but today's tools write edges counted from 0.
    left, top, right, bottom = (
        parse_number(element.text("bndbox", side).replace(",", "."), side)
        for side in ("xmin", "ymin", "xmax", "ymax")
    )
    ignored = any(parse_flag(element.text(mark), mark) for mark in ("difficult", "ignore"))
    return Box((left, top, right - left, bottom - top), where, element.text("name"), ignored)
