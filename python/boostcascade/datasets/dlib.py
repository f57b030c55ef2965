"""dlib's imglab XML."""

from __future__ import annotations

from pathlib import Path

from boostcascade.datasets.annotations import Annotations, Box, stated_size
from boostcascade.datasets.files import ImageFinder
from boostcascade.datasets.text import parse_flag, parse_number
from boostcascade.datasets.xml_tree import Element, read_xml


def read_dlib(path: Path, finder: ImageFinder, into: Annotations) -> None:
    for listing in read_xml(path).all("images"):
        for entry in listing.all("image"):
            image = finder.entry(into, entry.attributes.get("file", ""), f"{path}:{entry.line}", path.parent)
            if image is None:
                continue
            image.stated_size = stated_size(entry.attributes.get("width"), entry.attributes.get("height"))
            for element in entry.all("box"):
                where = f"{path}:{element.line}"
                try:
                    image.boxes.append(_box(element, where))
                except ValueError as error:
                    into.skip_box(image, where, error)


def _box(element: Element, where: str) -> Box:
    x, y, w, h = (
        parse_number(element.attributes.get(name), name) for name in ("left", "top", "width", "height")
    )
    ignored = any(parse_flag(element.attributes.get(mark), mark) for mark in ("ignore", "difficult"))
    return Box((x, y, w, h), where, element.text("label"), ignored)
