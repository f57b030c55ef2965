"""YOLO folders: a text file per image, with boxes or polygons in fractions of its size."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, Box, DatasetError, counted
from boostcascade.datasets.crops import BACKGROUND_FOLDERS
from boostcascade.datasets.files import folded, list_files
from boostcascade.datasets.splits import Purpose
from boostcascade.datasets.text import content_lines, parse_number, read_text
from boostcascade.folders import is_image

CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")

_LEVELS_UP = 2  # From images/train or train/images to the folder that holds data.yaml.
_MAX_FRACTION = 1.5


class LabelFiles:
    """Finds an image's text file: beside it, or at the same place under `labels` in place of `images`."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, Path]] = {}

    def of(self, image: Path) -> Path | None:
        if image.parent not in self._listings:
            self._listings[image.parent] = {
                folded(path.stem): path
                for folder in (image.parent, *_label_folders(image.parent))
                if folder.is_dir()
                for path in sorted(folder.iterdir())
                if path.suffix.lower() == ".txt"
            }
        return self._listings[image.parent].get(folded(image.stem))


def read_yolo(images: list[Path], names: dict[str, str], labels: LabelFiles, into: Annotations) -> None:
    into.label_ids.update(names)
    # A folder with no label file at all was more likely never labelled than found empty.
    labelled_folders = {path.parent for path in images if labels.of(path)}
    unlabelled, strays = [], []
    for path in images:
        if path.parent not in labelled_folders and path.parent.name.lower() not in BACKGROUND_FOLDERS:
            strays.append(path)
            continue
        label_file = labels.of(path)
        image = into.image(path, str(label_file or path))
        image.in_fractions = True
        if label_file is None:
            unlabelled.append(path)
        else:
            _read_label_file(label_file, image, names, into)
    into.report_images(unlabelled, "has no label file", "taken as background, as YOLO does")
    into.report_images(strays, "is in a folder without label files", "left out")


def class_names(folder: Path, files: list[Path]) -> dict[str, str]:
    """Names by id, from a YAML file or class list under `folder`, or just above its images or labels."""
    candidates = sorted(filter(_may_name_classes, files), key=lambda path: len(path.parts))
    above = folder.absolute()
    if {"images", "labels"} & {path.name.lower() for path in (above, above.parent, *above.iterdir())}:
        for parent in list(above.parents)[:_LEVELS_UP]:
            candidates += [parent / name for name in ("data.yaml", "dataset.yaml", *CLASS_LISTS)]
        candidates.append(above.parent / "labels" / "classes.txt")
    for path in filter(Path.is_file, candidates):
        if path.name.lower() in CLASS_LISTS:
            return {str(index): name for index, (_, name) in enumerate(content_lines(path))}
        if names := names_in(read_settings(path)):
            return names
    return {}


def read_settings(path: Path) -> dict[str, Any]:
    """A data.yaml with every value as text, so that a class called `no` or `007` keeps its name."""
    import yaml

    text = read_text(path)
    try:
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise DatasetError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}") from None
    return settings if isinstance(settings, dict) else {}


def names_in(settings: dict[str, Any]) -> dict[str, str]:
    names = settings.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else ()
    return {str(number): name.strip() for number, name in pairs if isinstance(name, str)}


def listed_images(path: Path, settings: dict[str, Any], purpose: Purpose) -> tuple[str, list[Path]]:
    """The subset that a data.yaml offers for `purpose`, and its images; none if its paths are stale."""
    root = settings.get("path")
    root = root if isinstance(root, str) else "."
    for subset in ("test", "val") if purpose == "evaluate" else ("train",):
        entries = settings.get(subset) or []
        images = [
            image
            for entry in (entries if isinstance(entries, list) else [entries])
            if isinstance(entry, str)
            for image in _images_at(entry.replace("\\", "/"), path.parent, root)
        ]
        if images:
            return subset, images
    return "", []


def _images_at(entry: str, folder: Path, stated_root: str) -> list[Path]:
    # Roboflow writes "../train/images" for a folder that lies beside the file.
    for place in (folder / entry.removeprefix("../"), folder / stated_root / entry, folder / entry):
        if os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            return list(filter(is_image, list_files(place)))
        if place.suffix == ".txt" and os.path.isfile(place):  # noqa: PTH113
            listed = [place.parent / line.replace("\\", "/") for _, line in content_lines(place)]
            return listed if any(map(os.path.isfile, listed)) else []
    return []


def _may_name_classes(path: Path) -> bool:
    return path.name.lower() in CLASS_LISTS or path.suffix.lower() in (".yaml", ".yml")


def _label_folders(folder: Path) -> list[Path]:
    parts = folder.absolute().parts
    places = [index for index, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    mirrored = [Path(*parts[:i], name, *parts[i + 1 :]) for i in places[-1:] for name in ("Labels", "labels")]
    return [folder / "labels", *mirrored]


def _read_label_file(path: Path, image: AnnotatedImage, names: dict[str, str], into: Annotations) -> None:
    try:
        lines = list(content_lines(path))
    except DatasetError as error:  # One damaged file costs one photo.
        where, _, why = str(error).partition(": ")
        into.skip_box(image, where, why)
        return
    for where, line in lines:
        try:
            image.boxes.append(_box(line, where, names))
        except ValueError as error:
            into.skip_box(image, where, error)


def _box(line: str, where: str, names: dict[str, str]) -> Box:
    cells = line.partition("#")[0].replace(";", " ").split()
    # Between spaces a comma can only be a decimal mark; with no spaces it is the separator.
    cells = [cell.strip(",").replace(",", ".") for cell in cells] if len(cells) > 1 else line.split(",")
    number = parse_number(cells[0], "the class")
    values = [parse_number(cell, "a coordinate") for cell in cells[1:]]
    if number < 0 or not number.is_integer():
        raise ValueError(f"the class is {cells[0]!r}, but must be a whole number")
    if len(values) in (4, 5) or _is_pose(values):  # A fifth value is a prediction's confidence.
        centre_x, centre_y, w, h = values = values[:4]
        x, y = centre_x - w / 2, centre_y - h / 2
    elif len(values) >= 6 and len(values) % 2 == 0:
        x, y = min(values[0::2]), min(values[1::2])
        w, h = max(values[0::2]) - x, max(values[1::2]) - y
    else:
        raise ValueError(
            f"expected `class x y w h` or a polygon, but the line has {counted(len(cells), 'value')}"
        )
    if max(values) > _MAX_FRACTION:
        raise ValueError(f"{max(values):g} is not a fraction of the image's size, as YOLO's coordinates are")
    class_id = str(int(number))
    return Box((x, y, w, h), where, names.get(class_id, class_id))


def _is_pose(values: list[float]) -> bool:
    """A box and then keypoints, each with a visibility of 0, 1 or 2."""
    return len(values) >= 7 and (len(values) - 4) % 3 == 0 and set(values[6::3]) <= {0, 1, 2}
