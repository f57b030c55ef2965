"""Redraw Kim and Yi's experiment on ORL: six methods, three distances, and black squares of three sizes.

    python benchmarks/subspace_orl.py DATA -o FOLDER

Prints a Markdown table, and writes the curves and a picture of each method's bases. Needs the `plots` extra.
"""

from __future__ import annotations

import io
import itertools
from pathlib import Path

import numpy as np
import recognition_data as sets
from boostcascade.recognition import ICA1, ICA2, LFA, LNMF, LSICA, PCA, NearestFace
from boostcascade.recognition.nearest import DISTANCES
from boostcascade.recognition.pictures import draw_bases
from boostcascade.recognition.subspace import Matrix
from matplotlib.figure import Figure
from PIL import Image
from recognition_data import Labelled, Pixels, print_row
from tqdm import trange

METHODS = {"PCA": PCA, "ICA I": ICA1, "ICA II": ICA2, "LFA": LFA, "LNMF": LNMF, "LS-ICA": LSICA}
SIDES = (0, 10, 20, 30)
KEPT = (10, 20, 40, 60, 80, 100)


def shrunk(images: Pixels, factor: int) -> Pixels:
    return np.array([Image.fromarray(image).reduce(factor) for image in images])


def one_split(faces: Labelled, seed: int, shrink: int) -> Matrix:
    """The accuracy by method, side of the square, distance and number of bases kept."""
    random = np.random.default_rng(seed)
    gallery, probes = sets.split(faces, random)
    tests = [shrunk(sets.hidden(probes, side, sets.black, random).images, shrink) for side in SIDES]
    accuracies = []
    for method in METHODS.values():
        subspace = method(max(KEPT))
        known = subspace.fit_transform(shrunk(gallery.images, shrink), gallery.people)
        for unknown, distance, kept in itertools.product(map(subspace.transform, tests), DISTANCES, KEPT):
            nearest = NearestFace(distance).fit(known[:, :kept], gallery.people)
            accuracies.append(np.mean(nearest.predict(unknown[:, :kept]) == probes.people))
    return np.reshape(accuracies, (len(METHODS), len(SIDES), len(DISTANCES), len(KEPT)))


def curves(accuracy: Matrix) -> Figure:
    figure = Figure(figsize=(9, 7), layout="constrained")
    grid = figure.subplots(len(SIDES) - 1, len(DISTANCES), sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        axes.plot(KEPT, accuracy[:, row + 1, column].T, marker=".", label=list(METHODS))
        axes.set_title(f"{SIDES[row + 1]} px hidden, {DISTANCES[column].capitalize()}", fontsize=10)
        axes.set_ylim(0, 1)
        axes.grid(alpha=0.3)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(METHODS))
    figure.supxlabel("bases kept, by class separability", fontsize=10)
    figure.supylabel("share named rightly", fontsize=10)
    return figure


def bases(faces: Labelled, shrink: int) -> Figure:
    """Every eighth of each method's bases."""
    gallery, _ = sets.split(faces, np.random.default_rng(0))
    images = shrunk(gallery.images, shrink)
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    for axes, (title, method) in zip(
        figure.subplots(len(METHODS), squeeze=False).flat, METHODS.items(), strict=True
    ):
        shown = method(max(KEPT)).fit(images, gallery.people).bases_[::8]
        axes.imshow(draw_bases(shown, images.shape[1:], len(shown)), cmap="gray", vmin=0, vmax=255)
        axes.set(xticks=[], yticks=[], ylabel=title, frame_on=False)
    return figure


def save(figure: Figure, file: Path) -> None:
    """With few colours, to keep the file small."""
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=90)
    Image.open(buffer).convert("RGB").quantize(48, Image.Quantize.MAXCOVERAGE).save(file, optimize=True)


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for the pictures")
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--shrink", type=int, default=2, help="reduce the images this much, after hiding")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    faces = sets.orl(arguments.data)
    accuracy = np.mean(
        [one_split(faces, seed, arguments.shrink) for seed in trange(arguments.splits)], axis=0
    )
    print(f"With all {max(KEPT)} bases:\n")
    print_row("hidden", "distance", *METHODS, is_header=True)
    for (row, side), (column, distance) in itertools.product(enumerate(SIDES), enumerate(DISTANCES)):
        print_row(f"{side} px", distance, *accuracy[:, row, column, -1])
    save(curves(accuracy), arguments.output / "subspace-orl.png")
    save(bases(faces, arguments.shrink), arguments.output / "subspace-bases.png")


if __name__ == "__main__":
    main()
