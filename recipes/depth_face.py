"""Train the bundled `depth-face`: python recipes/depth_face.py --data DIR -o models/depth-face.bcm

DIR holds `depth/standing_train` and `depth/close`, each with a heads.csv, and `depth/empty_train`.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from boostcascade import DepthPhoto, train_depth
from boostcascade.datasets.heads_csv import read_depth_dataset
from depth_scenes.scenes import ROOM_FOCAL_PX, Sources, decoy_scene, empty_scene, plain_scene, training_scene

OPTIONAL_SOURCES = ("close", "kitchen")
SCENES, _WITH_PEOPLE = 15_000, 9000
OPTIONS: dict[str, Any] = {
    "fully_labelled": True,
    "max_distance": 5.5,
    "rounds": 640,
    "positives": 36_000,
    "negatives": 36_000,
    "shrinkage": 0.35,
    "candidates": 800,
    "mining_windows": 48_000_000,
    "detection_rate": 0.984,
    "loss_shape": -32,
    "focus": 0.12,
    "holdout": 0.1,
    "patience": 100,
}


def frames(folder: Path) -> list[DepthPhoto]:
    return cast(list[DepthPhoto], list(read_depth_dataset(folder, focal_px=ROOM_FOCAL_PX)))


def read_sources(data: Path, without: Collection[str] = ()) -> Sources:
    rooms = frames(data / "depth/empty_train")
    return Sources(
        frames(data / "depth/standing_train"),
        [] if "close" in without else frames(data / "depth/close"),
        [room for room in rooms if Path(room.name).name.partition("-")[0] not in without],
    )


def is_decoy(number: int) -> bool:
    return _WITH_PEOPLE <= number < SCENES and number % 5 >= 2


def _scenes(sources: Sources, numbers: range) -> list[DepthPhoto]:
    def scene(number: int) -> DepthPhoto:
        random = np.random.default_rng(number)
        if number >= _WITH_PEOPLE:
            return (decoy_scene if is_decoy(number) else empty_scene)(sources, random)
        if number % 4:
            return training_scene(sources, random)
        return plain_scene(sources.pose(random), sources.room(random) if number % 16 else None, random)

    return [scene(number) for number in numbers]


def training_frames(sources: Sources, scenes: int, processes: int) -> list[DepthPhoto]:
    """Synthesised scenes and the recordings themselves: the same for any number of processes."""
    parts = [range(first, scenes, processes) for first in range(processes)]
    with ProcessPoolExecutor(processes) as executor:
        shares = list(executor.map(partial(_scenes, sources), parts))
    made = [shares[number % processes][number // processes] for number in range(scenes)]
    # Everybody is in the scenes, so frames are held out one by one, and not by person.
    recorded = [*sources.standing, *sources.close, *sources.rooms]
    return made + [replace(photo, group=f"recorded:{index}") for index, photo in enumerate(recorded)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, default=Path("depth-face.bcm"))
    parser.add_argument(
        "--without", nargs="+", choices=OPTIONAL_SOURCES, default=(), help="sets to leave out"
    )
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    if arguments.output.exists() and not arguments.overwrite:
        parser.error(f"{arguments.output} exists: choose another name, or replace it with --overwrite")
    try:
        data = training_frames(read_sources(arguments.data, arguments.without), SCENES, arguments.threads)
        train_depth(data, threads=arguments.threads, **OPTIONS).save(arguments.output)
    except (OSError, ValueError) as error:
        parser.exit(1, f"Error: {error}\n")


if __name__ == "__main__":
    main()
