"""Time the recognizer beside OpenCV's LBPH, and the ICA methods beside scikit-learn's FastICA.

    OPENBLAS_NUM_THREADS=1 python benchmarks/recognition_speed.py DATA

Needs opencv-contrib-python-headless<5.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import recognition_data as sets
from boostcascade import Recognizer
from boostcascade.recognition import ICA1, ICA2, LSICA
from recognition_data import Pixels, print_row
from sklearn.decomposition import FastICA
from speed_pass.clock import seconds

CROWD = 100_000


def median_ms(name: Callable[[Pixels], object], images: Pixels) -> float:
    return 1000 * float(np.median([seconds(partial(name, image)) for image in images]))


def naming(data: Path) -> None:
    gallery, probes = sets.split(sets.orl(data), np.random.default_rng(0))
    ours, theirs = Recognizer().fit(*gallery), sets.opencv_recognizer("LBPH", gallery)
    print_row("", "ms", "named rightly", is_header=True)

    def time_ours(title: str) -> None:
        print_row(title, median_ms(lambda image: ours.predict([image]), probes.images), ours.score(*probes))

    time_ours("one face among 200")
    print_row("the same by LBPH", median_ms(theirs.predict, probes.images), "")
    # There are too few faces, so they come again, shifted.
    faces = sets.everyday_faces(data)
    shifted = [np.roll(faces, 3 * step, axis=1) for step in range(CROWD // len(faces) + 1)]
    crowd = np.concatenate(shifted)[: CROWD - len(gallery.images)]
    print_row(
        "enrolling the crowd", 1000 * seconds(lambda: ours.enrol(crowd, range(100, 100 + len(crowd)))), ""
    )
    time_ours(f"one face among {CROWD:,}")


def fitting(data: Path) -> None:
    images = sets.split(sets.orl(data), np.random.default_rng(0))[0].images
    columns = images.reshape(len(images), -1).T
    fits = {
        "ICA1": (ICA1(), images),
        "LSICA": (LSICA(), images),
        "ICA2": (ICA2(), images),
        "FastICA, defaults": (FastICA(100, random_state=0), columns),
        "FastICA, kurtosis": (FastICA(100, fun="cube", random_state=0), columns),
        "FastICA, kurtosis, float32": (FastICA(100, fun="cube", random_state=0), columns.astype(np.float32)),
    }
    print_row("100 bases from 200 images", "s", "steps", is_header=True)
    for title, (method, samples) in fits.items():
        print_row(title, seconds(partial(method.fit, samples)), method.n_iter_)


def main() -> None:
    tables = {"naming": naming, "fitting": fitting}
    parser = sets.parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for table in arguments.tables:
        tables[table](arguments.data)
        print()


if __name__ == "__main__":
    main()
