"""The figures on a face model's card.

    python benchmarks/face_card.py MODEL DATA [--rolled]

Recall and false boxes are at the default threshold, on the photos that the recipes keep back.
`--rolled` adds FDDB with each photo turned by a random angle.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

import boostcascade as bc
import numpy as np
from boostcascade.evaluation.matching import overlaps
from face_scoring import TestSet, native
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "recipes"))
import face_data


def judge_face(detector: bc.Detector, face: face_data.Face) -> tuple[float, float]:
    """Its score (0 if missed) and eye error, at its size in the original photo but at most 64 px."""
    zoom = round(len(face.tile) * min(face.original_size, 64) / face.box[2]) / len(face.tile)
    tile = Image.fromarray(face.tile).resize((round(zoom * len(face.tile)),) * 2, Image.Resampling.BICUBIC)
    found = detector.detect(tile, threshold=0, threads=1)
    found = found[overlaps(found.xywh, face.photo().boxes * zoom).ravel() > 0.5]
    if not len(found) or found.landmarks is None:
        return float(found.scores.max(initial=0)), np.nan
    errors = np.linalg.norm(found.landmarks[0, :2] / zoom - face.landmarks[:2], axis=1)
    return float(found.scores[0]), float(errors.mean() / (face.eye_share * face.box[2]))


def held_out(detector: bc.Detector, data: Path) -> None:
    faces = face_data.read_faces(data, ("mtfl", "voc", "wider"))
    kept = [face for face in faces if face.original_size >= 24 and face_data.is_kept_back(face.photo())]
    scores, eye_errors = np.array([judge_face(detector, face) for face in kept]).T
    sizes, shares, levels = np.array(
        [(f.original_size, f.eye_share, f.tile[12:52, 12:52].mean()) for f in kept]
    ).T
    clear = (shares >= 0.33) & (sizes >= 48)
    groups = {
        "all": sizes > 0,
        "near-frontal, 48 px or more": clear,
        "24 to 32 px": sizes < 32,
        "32 to 48 px": (sizes >= 32) & (sizes < 48),
        "48 px or more": sizes >= 48,
        "near-frontal": shares >= 0.33,
        "half turned": (shares >= 0.22) & (shares < 0.33),
        "profile": shares < 0.22,
        "dark (mean under 60)": levels < 60,
        "middling": (levels >= 60) & (levels < 150),
        "bright (150 or more)": levels >= 150,
    }
    print("| faces | count | found |\n|---|---|---|")
    for name, mask in groups.items():
        print(f"| {name} | {mask.sum()} | {(scores[mask] >= detector.threshold).mean():.3f} |")
    if not np.isnan(eye_errors).all():
        print(f"Eye error, near-frontal, 48 px or more: mean {np.nanmean(eye_errors[clear]):.3f}", end="")
        print(f", median {np.nanmedian(eye_errors[clear]):.3f}")
    photos = [
        photo
        for photo in face_data.read_other_photos(data, ("voc", "scene"))
        if face_data.is_kept_back(photo)
    ]
    alarms = np.concatenate([detector.detect(photo.load(), threshold=0).scores for photo in photos])
    megapixels = sum(photo.size[0] * photo.size[1] for photo in photos) / 1e6
    print(f"False boxes: {(alarms >= detector.threshold).sum()} in {megapixels:.1f} megapixels")
    for low, high in ((0.2, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1)):
        right, wrong = (((values > low) & (values <= high)).sum() for values in (scores, alarms))
        print(f"Scores from {low} to {high}: {right} faces and {wrong} false boxes")


def rolled(detector: bc.Detector, data: Path) -> None:
    test, random = TestSet.read(data, "fddb"), np.random.RandomState(0)
    rolls = {id(image): random.uniform(0, 360) for image in test.images}
    every_roll, seconds = native(detector, 24, range(0, 360, 30)), np.zeros(2)

    def find_turned(image: np.typing.NDArray[np.uint8]) -> np.typing.NDArray[np.float64]:
        """The boxes found in the turned photo, turned back."""
        turned = np.asarray(
            Image.fromarray(image).rotate(rolls[id(image)], Image.Resampling.BICUBIC, expand=True)
        )
        times = [time.thread_time()]
        native(detector, 24)(turned)
        times.append(time.thread_time())
        rows = every_roll(turned)
        seconds[:] += np.diff([*times, time.thread_time()])
        middles = (rows[:, :2] + rows[:, 2:4] / 2 - np.array(turned.shape[::-1]) / 2) @ [1, 1j]
        middles = middles * np.exp(1j * np.radians(rolls[id(image)])) + complex(*image.shape[::-1]) / 2
        rows[:, :2] = np.column_stack([middles.real, middles.imag]) - rows[:, 2:4] / 2
        return rows

    upright, turned = (test.recall(test.curve(find, 1), 30) for find in (native(detector, 24), find_turned))
    print(f"FDDB at 30: {upright:.3f} upright, {turned:.3f} turned; {seconds[1] / seconds[0]:.1f}x the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--rolled", action="store_true")
    arguments = parser.parse_args()
    held_out(bc.Detector.load(arguments.model), arguments.data)
    if arguments.rolled:
        rolled(bc.Detector.load(arguments.model), arguments.data)


if __name__ == "__main__":
    main()
