"""The frames on which a depth model went wrong, as data to train on."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from boostcascade.datasets.heads_csv import HEAD_RADIUS, DepthPhoto


def save_frames(photos: Iterable[DepthPhoto], folder: Path) -> None:
    """Write whole frames, in millimetres, with a heads.csv of all their labels."""
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = [["image", "u", "v", "depth_mm", "focal_px", "radius_px", "ignore"]]
    for number, photo in enumerate(dict.fromkeys(photos), 1):
        name, focal_px = f"frame-{number:04}.png", photo.focal_px or ""
        Image.fromarray(photo.frame().millimetres()).save(folder / name, compress_level=1)
        rows.append([name, "", "", "", focal_px, "", ""])
        for index, (x, y, side, _) in enumerate([*photo.boxes.tolist(), *photo.ignore.tolist()]):
            is_ignored = index >= len(photo.boxes)
            # An ignored head's distance only says how large it is.
            distance = (
                2 * HEAD_RADIUS * (photo.focal_px or 5 * side) / side
                if is_ignored
                else photo.distances[index]
            )
            u, v, radius = (f"{value:.2f}" for value in (x + side / 2, y + side / 2, side / 2))
            rows.append(
                [name, u, v, round(1000 * distance), focal_px, "" if focal_px else radius, int(is_ignored)]
            )
    with (folder / "heads.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
