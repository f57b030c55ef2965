"""Check annotations against their images' headers, and make photos of them."""

from __future__ import annotations

import unicodedata
from collections import Counter
from pathlib import Path

from boostcascade.datasets.annotations import AnnotatedImage, Annotations, Box, DatasetError, some_of
from boostcascade.datasets.clipping import NO_BOXES, BoxClipper
from boostcascade.datasets.dataset import Dataset
from boostcascade.datasets.orientation import Frame, evident_frame, same_shape, turn_upright
from boostcascade.datasets.photo import Photo
from boostcascade.datasets.threads import map_on_threads
from boostcascade.images import ImageHeader, read_header


def check(annotations: Annotations) -> Dataset:
    """Give the usable photos, ordered by file name so that neither system nor format matters."""
    readable = _with_headers(annotations)
    # One tool drew all the boxes, so the photos that show their frame speak for those that cannot.
    frames = {frame for image, header in readable if (frame := evident_frame(image, header))}
    usual_frame = frames.pop() if len(frames) == 1 else None
    clipper = BoxClipper(annotations.problems)
    namesakes: Counter[str] = Counter()
    photos = []
    for image, header in readable:
        if image.unreadable_boxes and not image.boxes:
            annotations.skip_photo(
                image.where, f"{image.path.name} has no readable box, yet is no background"
            )
            continue
        try:
            drawn = _upright_boxes(image, header, usual_frame, annotations.problems)
        except DatasetError as error:
            annotations.skip_photo(image.where, error)
            continue
        bare = Photo(
            image.path.absolute(), header.size, NO_BOXES, NO_BOXES, image.is_crop, _group(image, namesakes)
        )
        photos.append(clipper.annotated(bare, drawn))
    skipped_boxes = clipper.skipped + annotations.unreadable_boxes
    if not photos or (skipped_boxes and not any(len(photo.boxes) for photo in photos)):
        lack = "no usable box" if photos else "no usable photo"
        reasons = ":\n  " + some_of(annotations.problems, 10, "\n  ") if annotations.problems else ""
        raise DatasetError(f"{annotations.origin} has {lack}{reasons}")
    return Dataset(
        photos,
        annotations.problems,
        [annotations.origin],
        clipper.clipped,
        skipped_boxes,
        annotations.skipped_photos,
    )


def _with_headers(annotations: Annotations) -> list[tuple[AnnotatedImage, ImageHeader]]:
    def header_or_reason(image: AnnotatedImage) -> ImageHeader | str:
        try:
            return read_header(image.path)
        except (OSError, ValueError) as error:
            return str(error)

    images = sorted(annotations.images.values(), key=lambda image: _sort_key(image.path))
    readable = []
    for image, header in zip(images, map_on_threads(header_or_reason, images, batch=32), strict=True):
        if isinstance(header, str):
            annotations.skip_photo(image.where, header.removeprefix(f"{image.where}: "))
        else:
            readable.append((image, header))
    return readable


def _sort_key(path: Path) -> tuple[str, str]:
    return unicodedata.normalize("NFC", path.name), unicodedata.normalize("NFC", path.as_posix())


def _upright_boxes(
    image: AnnotatedImage, header: ImageHeader, usual_frame: Frame | None, problems: list[str]
) -> list[Box]:
    """The image's boxes in the pixels that the loader returns."""
    if image.is_crop:
        return [Box((0, 0, *header.size), image.where)]
    if not image.boxes:
        return []
    name = image.path.name
    frame = evident_frame(image, header) or usual_frame
    if header.orientation != 1 and (frame is None or (frame == "stored" and image.stated_size is None)):
        problems.append(
            f"{image.where}: {name} has an EXIF rotation, and no stated size says which way its boxes lie; "
            + (
                "taken as drawn on the upright photo"
                if frame is None
                else "they fit the unrotated one, and were turned"
            )
        )
    width, height = size = header.stored_size if frame == "stored" else header.size
    boxes = image.boxes
    if image.in_fractions:
        boxes = [_scaled(box, width, height) for box in boxes]
    elif (stated := image.stated_size) is not None and stated != size:
        mismatch = f"{name} is {width}x{height}, but was annotated as {stated[0]:g}x{stated[1]:g}"
        if not same_shape(stated, size):
            raise DatasetError(mismatch)
        problems.append(f"{image.where}: {mismatch}; its boxes were scaled")
        boxes = [_scaled(box, width / stated[0], height / stated[1]) for box in boxes]
    return [turn_upright(box, header) for box in boxes] if frame == "stored" else boxes


def _scaled(box: Box, across: float, down: float) -> Box:
    x, y, w, h = box.xywh
    return box._replace(xywh=(x * across, y * down, w * across, h * down))


def _group(image: AnnotatedImage, namesakes: Counter[str]) -> str:
    if len(image.photo_ids) == 1:
        return image.photo_ids[0]
    stem = unicodedata.normalize("NFC", image.path.stem)
    original, is_roboflow_copy, _ = stem.partition(".rf.")
    if is_roboflow_copy:  # Augmented copies of one photo differ only after this mark.
        return original
    namesakes[stem] += 1
    return stem if namesakes[stem] == 1 else f"{stem}#{namesakes[stem]}"
