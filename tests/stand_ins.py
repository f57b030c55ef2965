"""Small files and values for the names that the examples in the docs use."""

import shutil
from pathlib import Path

import boostcascade as bc
import numpy as np
import portraits
import scenes
from boostcascade.demo import PHOTO
from PIL import Image
from test_depth_training import FOCAL, labelled

PORTRAITS = ("photo.jpg", "portrait.jpg", "party.jpg", "holiday/a.jpg", "scans/box/a.tif")
PEOPLE = ("ada.jpg", "bo.jpg", "people/Ada/1.jpg", "people/Bo/1.jpg")


def write_files():
    """Fills the current folder."""
    for name in PORTRAITS:
        _save(portraits.scene((100, 30)), name)
    for index, name in enumerate(PEOPLE):
        _save(portraits.scene((20 * index, 30))[:, :: (-1) ** index], name)
    _save(portraits.scene(), "wall.jpg")
    shutil.copy(PHOTO, "portrait.jpg")
    for name in ("clip.mp4", "street.mp4"):
        portraits.write_video(name, [portraits.scene((100 + 2 * step, 30)) for step in range(4)])
    _write_signs()
    _write_depth_frames()


def values():
    """What an example leaves to the reader's own program."""
    faces = np.random.default_rng(0).integers(0, 256, (110, 12, 10), np.uint8)
    return {
        "depth": next(labelled(1, 0))[0],
        "my_frames": [(step / 25, portraits.scene((100, 30))) for step in range(3)],
        "faces": faces,
        "names": np.arange(len(faces)) % 10,
        "crops": faces,
        "image": scenes.scene(0)[0],
    }


def _save(pixels, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def _write_signs():
    for folder in ("photos/train", "photos/test", "photos/more", "test", "more-photos"):
        is_training = folder.endswith("train")
        rows = ["image,x,y,w,h,label"]
        for index, (pixels, boxes) in enumerate(
            scenes.scenes(12, 0) if is_training else scenes.scenes(2, 50)
        ):
            _save(pixels, f"{folder}/{index}.png")
            # Elsewhere a label is off its object, so that any model makes mistakes.
            boxes[0, 0] += 0 if is_training else boxes[0, 2]
            rows += [f"{index}.png,{x},{y},{w},{h},plate" for x, y, w, h in boxes]
        Path(folder, "boxes.csv").write_text("\n".join(rows))
    for index, (pixels, boxes) in enumerate(scenes.scenes(20)):
        x, y, w, h = boxes[0].astype(int)
        _save(pixels[y : y + h, x : x + w], f"crops/{index}.png")
    for index in range(8):
        _save(scenes.scene(index, count=0)[0], f"streets/{index}.png")
    _save(scenes.scene(99)[0], "street.jpg")
    bc.train("photos", verbose=False).save("plates.bcm")


def _write_depth_frames():
    rows = ["image,u,v,depth_mm,focal_px"]
    for index, (frame, (u, v, depth)) in enumerate(labelled(10, 0)):
        _save(frame, f"labelled/{index}.png")
        rows.append(f"{index}.png,{u},{v},{depth},{FOCAL}")
    Path("labelled/heads.csv").write_text("\n".join(rows))
    shutil.copy("labelled/0.png", "frame.png")
    _save(np.full((240, 320), 4000, np.uint16), "rooms/0.png")
