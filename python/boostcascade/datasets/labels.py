"""Pick one class."""

from __future__ import annotations

from collections import Counter

from boostcascade.datasets.annotations import Annotations, DatasetError, counted, some_of
from boostcascade.datasets.files import folded


def keep_label(annotations: Annotations, label: str | int | None) -> None:
    """Drop the boxes of other classes, which makes them background. Data without classes is left alone."""
    _merge_spellings(annotations)
    counts = _count_boxes(annotations)
    if not counts or (label is None and len(counts) == 1):
        return
    ids = {name: number for number, name in annotations.label_ids.items() if number != name}
    choices = some_of(
        [
            f"{name} ({f'id {ids[name]}, ' if name in ids else ''}{counted(count, 'box')})"
            for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        ],
        limit=100,
    )
    if label is None:
        raise DatasetError(f"{annotations.origin} has several classes; pick one with --label: {choices}")
    wanted = str(label).strip()
    known = {*counts, *annotations.label_ids.values()}
    if wanted in annotations.label_ids and (isinstance(label, int) or wanted not in known):
        names = {annotations.label_ids[wanted]}
    elif wanted in known:
        names = {wanted}
    else:
        names = {name for name in known if folded(name) == folded(wanted)}
    if not names:
        raise DatasetError(f"{annotations.origin} has no class {wanted!r}; its classes are: {choices}")
    for image in annotations.images.values():
        image.boxes = [box for box in image.boxes if not box.label or box.label in names]
    if others := sum(count for name, count in counts.items() if name not in names):
        annotations.origin += f", with {counted(others, 'box')} of other classes as background"


def _count_boxes(annotations: Annotations) -> Counter[str]:
    return Counter(box.label for image in annotations.images.values() for box in image.boxes if box.label)


def _merge_spellings(annotations: Annotations) -> None:
    """Take typed names such as "Cat" and "cat." as one class; "A" and "a" may well be two."""
    if annotations.label_ids:
        return
    usual: dict[str, str] = {}
    renamed = {}
    for name, _ in _count_boxes(annotations).most_common():
        if len(name) > 1 and (spelling := usual.setdefault(folded(name).rstrip("."), name)) != name:
            renamed[name] = spelling
    for image in annotations.images.values():
        for index, box in enumerate(image.boxes):
            if box.label in renamed:
                image.boxes[index] = box._replace(label=renamed[box.label])
                annotations.problems.append(
                    f"{box.where}: the class {box.label!r} taken as {renamed[box.label]!r}"
                )
