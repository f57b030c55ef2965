"""XML as a small tree whose elements know their line, which ElementTree's do not."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from boostcascade.datasets.annotations import DatasetError
from boostcascade.datasets.text import read_text


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    pieces: list[str] = field(default_factory=list)
    children: list[Element] = field(default_factory=list)

    def all(self, tag: str) -> list[Element]:
        return [child for child in self.children if child.tag == tag]

    def text(self, *tags: str) -> str:
        """The text of the descendant that `tags` lead to; empty if there is none."""
        if not tags:
            return "".join(self.pieces).strip()
        return next((child.text(*tags[1:]) for child in self.children if child.tag == tags[0]), "")


def read_xml(path: Path) -> Element:
    """The root element. Tags are in lower case and have no namespace prefix."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    open_elements = [Element("", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2].lower(), attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse(what: str) -> None:
        raise DatasetError(f"{path}:{parser.CurrentLineNumber}: XML {what} are not supported")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    # With either, a small file can fill memory.
    parser.EntityDeclHandler = lambda *_: refuse("entity definitions")
    parser.AttlistDeclHandler = lambda *_: refuse("attribute declarations")
    text = read_text(path)
    # Nothing may come before an XML declaration, so blank lines above one go below it.
    blank, declared, rest = text.partition("<?xml ")
    if declared and blank.isspace():
        text = declared + blank + rest
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise DatasetError(f"{path}:{error.lineno}: not valid XML: {expat.ErrorString(error.code)}") from None
    return open_elements[0].children[0]
