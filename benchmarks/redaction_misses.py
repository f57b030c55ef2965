"""How many labelled faces `redact` covers, and how much of each photo it takes to do so.

    python benchmarks/redaction_misses.py DATA [--model MODEL] [--threshold SCORE] [--margin SHARE]

DATA is any annotated data that `evaluate` reads. A face counts as covered if the central half of its box,
in width and in height, is wholly filled. Prints a Markdown table.
"""

import argparse
import math

import boostcascade as bc
import numpy as np
from boostcascade.detector import DEFAULT_MODEL
from boostcascade.parallel import map_in_order, thread_count
from boostcascade.redaction.covering import FILL
from boostcascade.redaction.redactor import MARGIN

_WIDTHS = [(0, 24), (24, 48), (48, math.inf), (0, math.inf)]


def judge(redactor: bc.Redactor, photo: bc.Photo) -> tuple[float, list[tuple[float, bool]]]:
    """The share of the photo that is filled, and each face's width with whether it is covered."""
    pixels = redactor.image(photo.load(), threads=1)
    is_filled = (np.atleast_3d(pixels) == FILL).all(axis=2)
    faces = []
    for x, y, w, h in photo.as_drawn()[0].tolist():
        rows, columns = (
            slice(max(0, math.floor(start + size / 4)), max(0, math.ceil(start + 3 * size / 4)))
            for start, size in ((y, h), (x, w))
        )
        faces.append((w, bool(is_filled[rows, columns].all())))
    return float(is_filled.mean()), faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--margin", type=float, default=MARGIN)
    arguments = parser.parse_args()
    detector = bc.Detector.load(arguments.model)
    redactor = bc.Redactor(detector, threshold=arguments.threshold, margin=arguments.margin)
    photos = bc.read_dataset(arguments.data, purpose="evaluate")
    results = list(map_in_order(lambda photo: judge(redactor, photo), photos, thread_count(None)))
    faces = [face for _, its_faces in results for face in its_faces]
    print("| width of the face | faces | missed | covered |\n|---|---|---|---|")
    for least, most in _WIDTHS:
        if covered := [is_covered for width, is_covered in faces if least <= width < most]:
            print(f"| {least} to {most} | {len(covered)} | {covered.count(False)} | {np.mean(covered):.1%} |")
    print(f"\nOf a photo, {np.mean([share for share, _ in results]):.1%} is covered on average.")


if __name__ == "__main__":
    main()
