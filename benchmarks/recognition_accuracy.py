"""Score `Recognizer()` beside OpenCV's Eigenfaces, Fisherfaces and LBPH, and print Markdown tables.

    python benchmarks/recognition_accuracy.py DATA

Needs opencv-contrib-python-headless<5.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import recognition_data as sets
from boostcascade import Recognizer
from numpy.typing import NDArray
from recognition_data import Labelled, Pixels, print_row

Nearest: TypeAlias = Callable[[Pixels], NDArray[np.float64]]
"""Gives a row of person and distance for each image."""
Trial: TypeAlias = tuple[Labelled, dict[str, Labelled]]
"""A gallery, and sets of probes by name."""

METHODS = ("Recognizer", "Eigen", "Fisher", "LBPH")
# In both sets, the defaults were chosen on the people numbered up to this, and on no others.
LAST_TUNING_PERSON = 20


def trained(method: str, gallery: Labelled) -> Nearest:
    if method == "Recognizer":
        ours = Recognizer().fit(*gallery)
        return lambda images: np.array([best for (best,) in ours.matches(images, 1)])
    theirs = sets.opencv_recognizer(method, gallery)
    return lambda images: np.array([theirs.predict(image) for image in images])


def orl_trials(data: Path, splits: int) -> Iterator[Trial]:
    faces = sets.orl(data)
    covers = {"black": sets.black, "noise": sets.noise, "another photo": sets.pieces_of_photos(data)}
    for random in map(np.random.default_rng, range(splits)):
        gallery, probes = sets.split(faces, random)
        covered = {
            f"50x50 hidden by {name}": sets.hidden(probes, 50, cover, random)
            for name, cover in covers.items()
        }
        yield gallery, {"ORL, 5 + 5": probes, **covered}


def one_photo_trials(data: Path, splits: int) -> Iterator[Trial]:
    faces = sets.orl(data)
    for random in map(np.random.default_rng, range(splits)):
        gallery, probes = sets.split(faces, random, enrolled=1)
        yield gallery, {"ORL, 1 + 9": probes}


def yale_trials(data: Path, _: int) -> Iterator[Trial]:
    gallery, probes = sets.yale_b(data)
    yield gallery, {"Yale B": probes}


def print_scores(scores: dict[str, dict[str, list[NDArray[np.int64]]]]) -> None:
    """Each array has two rows: the probes' people, and whether each was named rightly."""
    print_row("", "Recognizer", "tuning half", "other half", *METHODS[1:], is_header=True)
    for test, by_method in scores.items():
        people, right = np.hstack(by_method["Recognizer"])
        halves = right[people <= LAST_TUNING_PERSON].mean(), right[people > LAST_TUNING_PERSON].mean()
        print_row(
            test, right.mean(), *halves, *(np.hstack(by_method[name])[1].mean() for name in METHODS[1:])
        )


def closed_set(trials: Iterator[Trial]) -> None:
    scores: dict[str, dict[str, list[NDArray[np.int64]]]] = defaultdict(lambda: defaultdict(list))
    for gallery, tests in trials:
        for method in METHODS:
            nearest = trained(method, gallery)
            for test, (images, people) in tests.items():
                scores[test][method].append(np.array([people, nearest(images)[:, 0] == people]))
    print_scores(scores)


def with_strangers(
    faces: Labelled, people: int, photos: int, random: np.random.Generator
) -> tuple[Labelled, Labelled, Pixels]:
    """A gallery of some people, their other images, and the images of ten people who are not in it."""
    order = random.permutation(np.unique(faces.people))
    gallery, probes = sets.split(faces.where(np.isin(faces.people, order[:people])), random, photos)
    return gallery, probes, faces.images[np.isin(faces.people, order[-10:])]


def open_set(data: Path, splits: int) -> None:
    """Each method's threshold is put, with hindsight, where it lets in 5% of the strangers."""
    faces = sets.orl(data)
    scores: dict[str, list[NDArray[np.int64]]] = defaultdict(list)
    for random in map(np.random.default_rng, range(splits)):
        gallery, probes, strangers = with_strangers(faces, 30, 5, random)
        for method in METHODS:
            nearest = trained(method, gallery)
            threshold = np.sort(nearest(strangers)[:, 1])[len(strangers) // 20]
            named, distances = nearest(probes.images).T
            scores[method].append(
                np.array([probes.people, (named == probes.people) & (distances < threshold)])
            )
    print_scores({"ORL, 10 strangers, 5% accepted": scores})


def own_thresholds(data: Path, splits: int) -> None:
    """The rates that `identify` delivers unaided."""
    rates = (0.05, 0.01)
    orl, everyday = sets.orl(data), sets.everyday_faces(data)
    headings = [
        f"{rate:.0%} asked: {figure}" for rate in rates for figure in ("strangers named", "named rightly")
    ]
    print_row("gallery", *headings, is_header=True)
    other_half = orl.where(orl.people > LAST_TUNING_PERSON)
    for faces, people, photos in [(orl, 30, 5), *((other_half, n, k) for n in (10, 3, 1) for k in (5, 1))]:
        figures = []
        for random in map(np.random.default_rng, range(3 * splits)):
            gallery, probes, strangers = with_strangers(faces, people, photos, random)
            recognizer = Recognizer().fit(*gallery)
            for rate in rates:
                figures.append(share_named(recognizer, strangers, rate))
                figures.append(float(np.mean(recognizer.identify(probes.images, rate) == probes.people)))
        print_row(f"ORL, {people} x {photos}", *np.reshape(figures, (-1, len(headings))).mean(axis=0))
    recognizer = Recognizer().fit(everyday[-1000:], range(1000))
    shares = [share_named(recognizer, everyday[-3000:-1000], rate) for rate in rates]
    print_row("FairFace, 1,000 x 1", *(cell for share in shares for cell in (share, "")))


def share_named(recognizer: Recognizer, images: Pixels, rate: float) -> float:
    return float(np.mean([name is not None for name in recognizer.identify(images, rate)]))


def main() -> None:
    tables: dict[str, Callable[[Path, int], None]] = {
        "orl": lambda *given: closed_set(orl_trials(*given)),
        "one-photo": lambda *given: closed_set(one_photo_trials(*given)),
        "yale": lambda *given: closed_set(yale_trials(*given)),
        "strangers": open_set,
        "thresholds": own_thresholds,
    }
    parser = sets.parser(__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for table in arguments.tables:
        tables[table](arguments.data, arguments.splits)
        print()


if __name__ == "__main__":
    main()
