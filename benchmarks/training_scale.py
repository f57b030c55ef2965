"""Show that training's time and memory grow no faster than the data.

    python benchmarks/training_scale.py FOLDER [--times 1 10 100]

FOLDER holds photos and a boxes.csv. It is linked to over and over, to make larger sets. Unix only.
"""

from __future__ import annotations

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def repeat(folder: Path, times: int, into: Path) -> int:
    """Returns the number of photos."""
    with (folder / "boxes.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    names = {row[0] for row in rows}
    with (into / "boxes.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for copy in range(times):
            writer.writerows([f"{copy}-{row[0]}", *row[1:]] for row in rows)
            for name in names:
                (into / f"{copy}-{name}").symlink_to(folder / name)
    return times * len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10, 100])
    arguments = parser.parse_args()
    print("| photos | time | peak memory |\n|---|---|---|")
    for times in arguments.times:
        with tempfile.TemporaryDirectory() as scratch:
            photos, start = repeat(arguments.folder.resolve(), times, Path(scratch)), time.perf_counter()
            command = [
                sys.executable,
                "-m",
                "boostcascade",
                "train",
                scratch,
                "-o",
                f"{scratch}/model.bcm",
                "--quiet",
            ]
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
            if status:
                sys.exit("training failed")
            megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            print(f"| {photos:,} | {time.perf_counter() - start:.0f} s | {megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
