"""Results as a table, JSON Lines, CSV or COCO, written as they come."""

from __future__ import annotations

import csv
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, TextIO

from boostcascade.cli.results import Result, Table, entries, json_line
from boostcascade.detections import Detections

BY_SUFFIX = {".jsonl": "json", ".ndjson": "json", ".csv": "csv", ".json": "coco", ".txt": "table"}

_BOX = ("x", "y", "w", "h")
_LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
_VISIBLE = 2


class _Format:
    def __init__(self, file: TextIO, names: Sequence[str], has_video: bool, closing: ExitStack) -> None:
        self._file, self._has_video = file, has_video
        self.start(names, closing)

    def start(self, names: Sequence[str], closing: ExitStack) -> None:
        """Called before the first result."""

    def add(self, result: Result) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last."""


class _Table(_Format):
    def start(self, names: Sequence[str], closing: ExitStack) -> None:
        self._table = Table(names, "  frame      time     id" if self._has_video else "")

    def add(self, result: Result) -> None:
        found, ends = result.found, []
        if result.frame is not None:
            if not found:  # A row for each empty frame would bury the rest.
                return
            ids = [""] * len(found) if found.ids is None else found.ids.tolist()
            ends = [f"{result.frame:7} {result.time:9.3f} {number:>6}" for number in ids]
        print(self._table.rows(result.name, found, ends), file=self._file)


class _JsonLines(_Format):
    def add(self, result: Result) -> None:
        print(json_line(result), file=self._file)


class _Csv(_Format):
    """The columns start as those of a boxes.csv, so `train` can read the file once it has been corrected."""

    def start(self, names: Sequence[str], closing: ExitStack) -> None:
        self._writer: csv.DictWriter[str] | None = None

    def add(self, result: Result) -> None:
        writer = self._writer or self._begin(result.found)
        shared = {"image": _as_text(result.name), **result.where()}
        for entry in entries(result.found) or [{}]:
            for name, point in zip(_LANDMARKS, entry.pop("landmarks", ()), strict=False):
                entry[f"{name}_x"], entry[f"{name}_y"] = point
            writer.writerow(shared | entry)

    def finish(self) -> None:
        if self._writer is None:
            self._begin(None)

    def _begin(self, first: Detections | None) -> csv.DictWriter[str]:
        columns = ["image", *_BOX, "score", "angle"]
        if self._has_video:
            columns += ["frame", "time", "id", "bridged"]
        if first is not None and first.landmarks is not None:
            columns += [f"{name}_{axis}" for name in _LANDMARKS for axis in "xy"]
        self._writer = csv.DictWriter(self._file, columns, extrasaction="ignore", lineterminator="\n")
        self._writer.writeheader()
        # Quoted, or a spreadsheet that splits at semicolons would find a formula in the middle of a name.
        self._writer = csv.DictWriter(
            self._file, columns, extrasaction="ignore", lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
        return self._writer


class _Coco(_Format):
    """One JSON document. The annotations wait in a temporary file until the images have all been listed."""

    def start(self, names: Sequence[str], closing: ExitStack) -> None:
        import tempfile

        self._waiting = closing.enter_context(tempfile.TemporaryFile("w+", encoding="ascii"))  # noqa: SIM115
        self._images = self._annotations = 0
        self._category: dict[str, Any] = {"id": 1, "name": "object"}
        self._file.write('{"images": [')

    def add(self, result: Result) -> None:
        self._images += 1
        _append(self._file, self._images, {"file_name": result.name, **result.where()})
        for entry in entries(result.found):
            box = [entry.pop(name) for name in _BOX]
            if points := entry.pop("landmarks", None):
                entry["keypoints"] = [value for point in points for value in (*point, _VISIBLE)]
                entry["num_keypoints"], self._category["keypoints"] = len(points), _LANDMARKS
            if "id" in entry:
                entry["track_id"] = entry.pop("id")
            self._annotations += 1
            fixed = {
                "image_id": self._images,
                "category_id": 1,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
            }
            _append(self._waiting, self._annotations, fixed | {"iscrowd": 0} | entry)

    def finish(self) -> None:
        self._file.write('\n], "annotations": [')
        self._waiting.seek(0)
        shutil.copyfileobj(self._waiting, self._file)
        self._file.write(f'\n], "categories": [{json.dumps(self._category)}]}}\n')


@contextmanager
def writing(kind: str, file: TextIO, names: Sequence[str], has_video: bool) -> Iterator[_Format]:
    formats = {"table": _Table, "json": _JsonLines, "csv": _Csv, "coco": _Coco}
    with ExitStack() as closing:
        chosen = formats[kind](file, names, has_video, closing)
        yield chosen
        chosen.finish()


def kind_for(asked: Sequence[str], output: Path | None) -> str:
    if len(asked) > 1:
        raise ValueError(f"choose one of --{' and --'.join(asked)}")
    if asked or output is None:
        return asked[0] if asked else "table"
    if output.suffix.lower() not in BY_SUFFIX:
        raise ValueError(
            f"{output}: end the name in one of {', '.join(BY_SUFFIX)}, or give --json, --csv or --coco"
        )
    return BY_SUFFIX[output.suffix.lower()]


def _append(file: IO[str], number: int, record: dict[str, Any]) -> None:
    file.write(("," if number > 1 else "") + "\n" + json.dumps({"id": number} | record))


def _as_text(path: str) -> str:
    """The same file, by a name that no spreadsheet takes for a formula, a number or a date."""
    is_plain = (path[:1].isalnum() or path[:1] == ".") and PurePath(path).suffix[1:2].isalpha()
    return path if is_plain or PurePath(path).anchor else f"./{path}"
