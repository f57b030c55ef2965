"""Photos of a made-up object, a sign with a dark spot and a bar, for tests that train."""

import numpy as np
from boostcascade.evaluation.matching import match
from PIL import Image, ImageDraw, ImageFilter

QUICK = {"positives": 1500, "negatives": 1500, "search_samples": 512, "candidates": 120, "verbose": False}
# The two spots, the middle, and the bar's ends, as shares of the box.
POINTS = np.array([[0.3, 0.3], [0.7, 0.3], [0.5, 0.5], [0.25, 0.72], [0.75, 0.72]])


def scene(seed, count=2, aspect=1.0):
    """A cluttered 200x150 photo, and its boxes."""
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(40, 200, (15, 20), np.uint8)).resize((200, 150), Image.BICUBIC)
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        x, y, w, h = random.uniform([0, 0, 3, 3], [190, 140, 40, 40])
        shape = draw.ellipse if random.random() < 0.5 else draw.rectangle
        shape([x, y, x + w, y + h], fill=int(random.integers(256)))
    boxes = []
    for index in range(count):
        w = random.uniform(30, 56)
        x, y, h = 100 * index + random.uniform(5, 38), random.uniform(8, 85), w / aspect
        light, dark = int(random.integers(150, 250)), int(random.integers(0, 80))
        draw.rectangle([x, y, x + w - 1, y + h - 1], fill=light)
        points = POINTS * (w, h) + (x - 0.5, y - 0.5)
        for px, py in points[:2]:
            draw.ellipse([px - w / 10, py - h / 10, px + w / 10, py + h / 10], fill=dark)
        draw.line(points[3:].ravel().tolist(), fill=dark, width=max(2, round(h / 8)))
        boxes.append([x, y, w, h])
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.6))) + random.normal(0, 4, (150, 200))
    return pixels.clip(0, 255).astype(np.uint8), np.array(boxes).reshape(-1, 4)


def scenes(count, first=0, **options):
    return [scene(seed, **options) for seed in range(first, first + count)]


def score(find, **options):
    """Recall and false alarms on 20 unseen photos, for a function from pixels to boxes."""
    verdicts = []
    for pixels, boxes in scenes(20, first=1000, **options):
        found = np.reshape(find(pixels), (-1, 4))
        verdicts += match(found, -np.arange(len(found)), boxes, (), 0.5).tolist()
    return verdicts.count(1) / 40, verdicts.count(0)
