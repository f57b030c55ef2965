"""A folder of images without annotations, each of them the object."""

from __future__ import annotations

from pathlib import Path

from boostcascade.datasets.annotations import Annotations

_BACKGROUND_FOLDERS = frozenset({"n", "neg", "negative", "negatives", "bg", "background", "backgrounds"})


def read_crops(images: list[Path], root: Path, into: Annotations) -> None:
    """Images in a subfolder with a name such as `negatives` are backgrounds, not crops."""
    for path in images:
        folders = {part.lower() for part in path.parts[len(root.parts) : -1]}
        into.image(path, str(path)).is_crop = folders.isdisjoint(_BACKGROUND_FOLDERS)
