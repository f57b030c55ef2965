"""Depth frames of plain figures before a wall, whose heads are known exactly."""

import numpy as np

FOCAL = 290


def scene(heads, things=(), wall=4200):
    """Figures with their faces at rows of `u, v, depth_mm`, and balls at rows of `u, v, depth_mm, radius`."""
    frame = np.full((240, 320), float(wall))

    def ellipsoid(u, v, depth, radii, below=0, behind=0):
        x, y = (np.arange(320) + 0.5 - u) * depth / FOCAL, (np.arange(240)[:, None] + 0.5 - v) * depth / FOCAL
        inside = 1 - (x / radii[0]) ** 2 - ((y - below) / radii[1]) ** 2
        surface = depth + behind + radii[2] * (1 - np.sqrt(inside.clip(0)))
        np.minimum(frame, np.where(inside > 0, surface, np.inf), out=frame)

    for head in heads:
        ellipsoid(*head, (82, 110, 90))
        ellipsoid(*head, (52, 120, 50), 110, 50)
        ellipsoid(*head, (215, 90, 90), 235, 20)
        ellipsoid(*head, (190, 420, 110), 520)
    for *place, radius in things:
        ellipsoid(*place, (radius,) * 3)
    return frame.round().astype(np.uint16)
