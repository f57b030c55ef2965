"""Keep training and evaluation to their own subsets of a folder that is split into train, val and test."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

from boostcascade.datasets.annotations import DatasetError

Purpose = Literal["train", "evaluate", "backgrounds"]

_SUBSET = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:\d{4})?")


def choose_subset(
    files: list[Path], root: Path, purpose: Purpose, *, by_name: bool
) -> tuple[str, list[Path]]:
    """Give the subset that suits `purpose` and its files; or no name and all files, if there is no split.

    Folders name a subset; so does a file's own name where `by_name`, as in instances_val2017.json.
    """
    subsets = defaultdict(list)
    for path in files:
        words = list(path.parts[len(root.parts) : -1])
        if by_name:
            words += re.split(r"[_.\- ]", path.stem)
        subsets[next((found[1] for word in words if (found := _SUBSET.fullmatch(word.lower()))), "")].append(
            path
        )
    held_out = next((name for name in ("test", "val") if name in subsets), None)
    if held_out is None:
        return "", files
    if purpose == "evaluate":
        return held_out, subsets[held_out]
    if training := subsets["train"] + subsets[""]:
        return "train", training
    if len(subsets[held_out][0].parts) == len(root.parts) + 1:  # This very folder was asked for.
        return "", files
    raise DatasetError(
        f"{root}: its only annotations are for testing, such as {subsets[held_out][0]}; "
        "name the folder or file to train on"
    )
