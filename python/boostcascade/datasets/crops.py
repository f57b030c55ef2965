"""A folder of images without annotations, each of them the object."""

from __future__ import annotations

from pathlib import Path

from boostcascade.datasets.annotations import Annotations
from boostcascade.datasets.splits import Purpose

_OBJECT_FOLDERS = frozenset({"p", "pos", "positive", "positives"})
BACKGROUND_FOLDERS = frozenset({"n", "neg", "negative", "negatives", "bg", "background", "backgrounds"})


def read_crops(images: list[Path], root: Path, purpose: Purpose, into: Annotations) -> None:
    """A subfolder with a name such as `negatives` holds no crops, and `positives` no backgrounds."""
    for path in images:
        folders = {part.lower() for part in path.parts[len(root.parts) : -1]}
        if purpose != "backgrounds":
            into.image(path, str(path)).is_crop = folders.isdisjoint(BACKGROUND_FOLDERS)
        elif folders.isdisjoint(_OBJECT_FOLDERS):
            into.image(path, str(path))
