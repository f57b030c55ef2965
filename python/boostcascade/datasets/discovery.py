"""Work out what a path holds, and read its annotations."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from boostcascade.datasets import yolo
from boostcascade.datasets.annotations import Annotations, DatasetError
from boostcascade.datasets.crops import read_crops
from boostcascade.datasets.files import ImageFinder, folded, list_files, project_root
from boostcascade.datasets.formats import (
    ANNOTATION_SUFFIXES,
    COCO,
    CSV,
    DLIB,
    IMAGE_LIST,
    INFO,
    VOC,
    Format,
    format_of,
)
from boostcascade.datasets.splits import Purpose, choose_subset
from boostcascade.folders import is_image

_KNOWN = "boxes.csv, COCO JSON, YOLO, Pascal VOC XML, dlib XML, or OpenCV's info.dat, bg.txt or .vec"
_BACKGROUND_LIST = re.compile(r"bg|neg|background", re.IGNORECASE)
_ANNOTATION_NAME = re.compile(r"annot|label|box|instances|coco|^info\b", re.IGNORECASE)


def read_file(path: Path, purpose: Purpose) -> Annotations:
    """Read one annotation file, or take one image as a crop."""
    suffix = path.suffix.lower()
    if is_image(path):
        return _read_unannotated(path, [path], purpose)
    if suffix in (".yaml", ".yml"):
        return _read_yolo_settings(path, purpose)
    found = format_of(path) or {".csv": CSV, ".tsv": CSV, ".json": COCO}.get(suffix)
    if found is None:
        hint = "; for YOLO labels, name the folder" if suffix == ".txt" else ""
        raise DatasetError(f"{path}: empty, or not in a known format ({_KNOWN}){hint}")
    annotations = Annotations(f"{path} ({found.name})")
    found.read(path, ImageFinder(project_root(path.parent)), annotations)
    return annotations


def read_folder(folder: Path, purpose: Purpose) -> Annotations | list[Path]:
    """Read a folder's annotations; or give its .vec files, if they are all that it has."""
    files = list_files(folder)
    images = list(filter(is_image, files))
    labels = yolo.LabelFiles()
    label_files = set(map(labels.of, images)) - {None}
    candidates = [path for path in files if path.suffix.lower() in ANNOTATION_SUFFIXES]
    by_format: dict[Format | None, list[Path]] = defaultdict(list)
    for path in candidates + _annotations_beside(folder):
        if path.absolute() not in label_files and path not in label_files:
            by_format[format_of(path)].append(path)
    if present := [found for found in (CSV, COCO, DLIB, VOC, INFO) if by_format[found]]:
        annotations = _read_annotated(folder, files, present[0], by_format, purpose)
        unread = [by_format[found][0] for found in present[1:]] + sorted(filter(None, label_files))[:1]
        annotations.problems += [f"{path}: annotations in a second format; not read" for path in unread]
        return annotations
    if label_files:
        return _read_yolo_folder(folder, files, labels, purpose)
    _refuse_unknown_annotations(by_format[None], images)
    backgrounds = background_lists(by_format[IMAGE_LIST])
    if purpose == "backgrounds" and backgrounds:
        return _read_annotated(folder, files, IMAGE_LIST, {IMAGE_LIST: backgrounds}, purpose)
    if vec_files := [path for path in files if path.suffix.lower() == ".vec"]:
        return vec_files
    if images:
        annotations = _read_unannotated(folder, images, purpose)
        listed = Annotations("", problems=annotations.problems)
        for path in backgrounds:
            IMAGE_LIST.read(path, ImageFinder(folder, files), listed)
        annotations.images.update(listed.images)
        tables = (path for path in by_format[None] if path.suffix.lower() in (".csv", ".tsv", ".json"))
        annotations.problems += [f"{path}: not in a known annotation format; not read" for path in tables]
        return annotations
    if lists := by_format[IMAGE_LIST]:
        return read_file(lists[0], purpose)
    hint = "; for YOLO, name the folder that holds both images and labels" if candidates else ""
    raise DatasetError(f"{folder}: found no images, and no annotations ({_KNOWN}){hint}")


def background_lists(files: list[Path]) -> list[Path]:
    """The lists of images whose names say that they are backgrounds."""
    named = (path for path in files if _BACKGROUND_LIST.match(path.name))
    return [
        path for path in named if path.suffix.lower() in ANNOTATION_SUFFIXES and format_of(path) is IMAGE_LIST
    ]


def _refuse_unknown_annotations(unknown: list[Path], images: list[Path]) -> None:
    """Without this, whole photos would pass for crops just because their boxes could not be read."""
    stems = {folded(path.stem) for path in images}
    for path in unknown:
        is_failed_export = path.suffix.lower() != ".txt" and path.stat().st_size == 0
        if is_failed_export or folded(path.stem) in stems or _ANNOTATION_NAME.search(path.name):
            raise DatasetError(
                f"{path}: looks like annotations, but is empty or not in a known format ({_KNOWN}); "
                "if the images are crops or backgrounds, move it out of their folder"
            )


def _annotations_beside(folder: Path) -> list[Path]:
    """The annotations of an image folder in the COCO and VOC layouts, which keep them next door."""
    folder = folder.absolute()
    if folder.name == "JPEGImages":
        return sorted(folder.parent.glob("Annotations/*.xml"))
    coco = folder.parent / "annotations" / f"instances_{folder.name}.json"
    return [coco] if coco.is_file() else []


def _read_annotated(
    folder: Path,
    files: list[Path],
    found: Format,
    by_format: dict[Format | None, list[Path]],
    purpose: Purpose,
) -> Annotations:
    paths = by_format[found]
    if found is CSV and (native := [path for path in paths if path.name.lower() == "boxes.csv"]):
        paths = [path for path in native if path.parent == folder] or native
    elif found is COCO:  # COCO's keypoint and caption files describe the same images again.
        paths = [path for path in paths if path.name.startswith("instances_")] or paths
    subset = ""
    if paths[0].is_relative_to(folder):
        subset, paths = choose_subset(paths, folder, purpose, by_name=found is not VOC)
    if found is VOC:  # A file too damaged to recognise must still be reported.
        folders = {path.parent for path in paths}
        stems = {path.stem for path in files if is_image(path)}
        damaged = (path for path in by_format[None] if path.suffix.lower() == ".xml" and path.stem in stems)
        paths = paths + [path for path in damaged if path.parent in folders]
    annotations = Annotations(_origin(folder, found.name, subset))
    root = project_root(folder)
    finder = ImageFinder(root, files if root == folder else None)
    for path in paths:
        found.read(path, finder, annotations)
    if found is INFO:
        for path in background_lists(by_format[IMAGE_LIST]):
            IMAGE_LIST.read(path, finder, annotations)
    _report_unlisted(annotations, files)
    return annotations


def _report_unlisted(annotations: Annotations, files: list[Path]) -> None:
    """Report images that lie among the annotated ones but are not listed: they may hold objects."""
    folders = {path.parent for path in annotations.images}
    unlisted = [
        path for path in files if path not in annotations.images and is_image(path) and path.parent in folders
    ]
    annotations.report_images(unlisted, "is not in the annotations", "left out")


def _read_yolo_settings(path: Path, purpose: Purpose) -> Annotations:
    settings = yolo.read_settings(path)
    subset, images = yolo.listed_images(path, settings, purpose)
    if not images:
        everything = list(filter(is_image, list_files(path.parent)))
        subset, images = choose_subset(everything, path.parent, purpose, by_name=False)
    labels = yolo.LabelFiles()
    if not any(map(labels.of, images)):
        raise DatasetError(f"{path}: found no images with YOLO label files, at its paths or in its folder")
    annotations = Annotations(_origin(path, "YOLO", subset))
    yolo.read_yolo(images, yolo.names_in(settings), labels, annotations)
    return annotations


def _read_yolo_folder(
    folder: Path, files: list[Path], labels: yolo.LabelFiles, purpose: Purpose
) -> Annotations:
    if (settings := folder / "data.yaml").is_file():
        return _read_yolo_settings(settings, purpose)
    images = list(filter(is_image, files))
    subset, images = choose_subset(images, folder, purpose, by_name=False)
    annotations = Annotations(_origin(folder, "YOLO", subset))
    yolo.read_yolo(images, yolo.class_names(folder, files), labels, annotations)
    return annotations


def _read_unannotated(path: Path, images: list[Path], purpose: Purpose) -> Annotations:
    annotations = Annotations(_origin(path, "images without annotations", ""))
    read_crops(images, path, purpose, annotations)
    return annotations


def _origin(path: Path, format_name: str, subset: str) -> str:
    return f"{path} ({format_name}{f', {subset} subset only' if subset else ''})"
